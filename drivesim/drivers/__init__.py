"""Drivers: the fitted human models, the baselines, and adapters for other people's agents."""
