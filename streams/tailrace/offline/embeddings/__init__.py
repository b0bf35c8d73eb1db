"""Word vectors, with settings chosen by the stability of each word's neighbours."""

from tailrace.offline.embeddings.search import StableWord2Vec

__all__ = ["StableWord2Vec"]
