"""Run directories: writing them, and opening those of every version."""
