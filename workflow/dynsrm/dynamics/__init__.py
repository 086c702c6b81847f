"""A model as a system that can be stepped, and the wrappers that all families share."""
