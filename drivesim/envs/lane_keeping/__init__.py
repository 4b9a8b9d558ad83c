"""Lane keeping with glances, at 25 Hz."""
