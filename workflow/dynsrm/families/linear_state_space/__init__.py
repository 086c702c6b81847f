"""Linear models with hidden states, of an order that the data decide."""
