"""Adapters for other people's agents."""
