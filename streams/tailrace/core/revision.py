"""Which generation of the learners this is."""

REVISION = 8
"""Raise it when the same events come to give another digest. Only replicas of one revision compare theirs."""
