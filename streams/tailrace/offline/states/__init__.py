"""Ordered states in panel data, and the paths between them (Valmarska and others, 2018)."""
