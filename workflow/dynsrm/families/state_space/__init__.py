"""Models with hidden states."""
