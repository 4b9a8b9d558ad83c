"""Calibrating a law in closed loop, for all drivers together and for each."""
