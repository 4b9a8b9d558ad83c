"""The environments: one compiled batched step each, under thin adapters."""
