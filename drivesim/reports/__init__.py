"""Figures and pages. Every figure is a function that returns a matplotlib `Figure`."""
