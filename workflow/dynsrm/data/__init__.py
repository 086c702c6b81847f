"""Trajectories: their splits, their lagged samples and their files."""
