"""Driving the episodes: who drives which, in what batches, on which cores."""
