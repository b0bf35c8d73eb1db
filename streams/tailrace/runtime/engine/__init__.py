"""Turns records into learning and outputs. Nothing here knows a broker."""
