"""The model that users hold, its free runs and its file."""
