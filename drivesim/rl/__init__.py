"""Stable-Baselines3 on drivesim. This package needs the `[rl]` extra."""
