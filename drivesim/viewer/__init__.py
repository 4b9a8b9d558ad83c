"""Pictures of drives: one drawing for live rendering, replay and video."""
