"""Temporal random indexing, and detectors of words that change their meaning."""

from tailrace.learners.words.results import Change, Neighbour, Neighbourhood, Point, Report
from tailrace.learners.words.tokens import ENGLISH_STOP_WORDS, tokenize
from tailrace.learners.words.tracker import WordTracker

__all__ = ["ENGLISH_STOP_WORDS", "Change", "Neighbour", "Neighbourhood", "Point", "Report", "WordTracker", "tokenize"]
