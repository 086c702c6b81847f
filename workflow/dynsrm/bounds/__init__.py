"""Statistical bounds: pure functions of arrays and numbers."""
