"""Kernel classes with a cap on their norm, after Stamouli et al."""
