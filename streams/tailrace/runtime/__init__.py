"""Runs a pipeline: processor, journal, snapshots, replica and leadership."""
