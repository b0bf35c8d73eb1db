"""Turns records and files, as people have them, into named fields."""
