"""What test data promise about a finished model, whoever made it."""
