"""Baselines that clone the recorded actions with a neural network."""
