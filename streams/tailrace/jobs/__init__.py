"""Batch methods as commands: each reads a file or a topic, and writes a result and a report."""
