"""Sweeps, and the built-in studies as TOML files."""
