"""Car following, at 10 Hz."""
