"""Assistance: systems that read the car's sensors, and warn the driver or take over a control."""
