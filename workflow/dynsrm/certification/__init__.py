"""What test data say about a finished model: scores and claims."""
