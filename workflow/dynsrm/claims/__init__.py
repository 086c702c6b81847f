"""The kinds of claim, as they are stored and worded."""
