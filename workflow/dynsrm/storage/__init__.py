"""Files on disk: written whole, read back, and traced to the code that they import."""
