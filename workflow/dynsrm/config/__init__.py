"""Typed settings: the one source of their defaults and their checks."""
