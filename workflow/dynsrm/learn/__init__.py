"""From training data to one model. Nothing here ever receives test data."""
