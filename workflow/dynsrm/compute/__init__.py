"""How arithmetic is run: in blocks, on a device, or compiled."""
