"""Features computed from what was known when an event happened."""
