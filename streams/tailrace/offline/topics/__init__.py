"""Topics over a tree of sections, with authors."""

from tailrace.offline.topics.model import AuthorTopics

__all__ = ["AuthorTopics"]
