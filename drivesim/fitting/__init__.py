"""Fitting drivers to recordings."""
