"""Equations of a few terms."""
