"""Drills that break running nodes, and a checker for what they published. The tests run their short forms."""
