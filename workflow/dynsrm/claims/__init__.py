"""Claims about the selected model: when each holds, its value, and its words."""
