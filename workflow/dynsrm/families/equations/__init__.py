"""Equations that the user writes, and those that a search finds."""
