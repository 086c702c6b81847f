"""Users' files, as trajectories."""
