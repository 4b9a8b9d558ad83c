"""The simulation that all scenarios share: a batch of cars, eyes, assistance and the loop."""
