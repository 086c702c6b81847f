"""Optimisers: pure functions of arrays, one algorithm per file."""
