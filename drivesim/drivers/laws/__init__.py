"""Drivers that are one plain function: `@drivesim.driver`, its agents and its fit."""
