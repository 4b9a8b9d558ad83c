"""Pictures of drives: one drawing for live rendering, replay and video."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
