"""Expressions as trees: their values, and how they are written."""
