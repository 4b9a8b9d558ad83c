"""From driven episodes to metrics with intervals."""
