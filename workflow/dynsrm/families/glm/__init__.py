"""Generalised linear systems, after Foster et al."""
