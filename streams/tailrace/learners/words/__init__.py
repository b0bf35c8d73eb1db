"""Temporal random indexing, and detectors of terms that surge or change their meaning."""

from tailrace.learners.words.function_words import ENGLISH_STOP_WORDS
from tailrace.learners.words.results import Change, Contexts, Excerpt, Neighbour, Neighbourhood, Point, Report, Story
from tailrace.learners.words.tokens import tokenize
from tailrace.learners.words.tracker import WordTracker

__all__ = [
    "ENGLISH_STOP_WORDS",
    "Change",
    "Contexts",
    "Excerpt",
    "Neighbour",
    "Neighbourhood",
    "Point",
    "Report",
    "Story",
    "WordTracker",
    "tokenize",
]
