"""Running agents on shared episodes, and saying how they did."""
