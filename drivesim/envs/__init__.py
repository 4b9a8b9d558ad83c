"""Gymnasium's single and vector env, as adapters over a `Simulation`."""
