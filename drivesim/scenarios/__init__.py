"""The built-in driving tasks, one folder each."""
