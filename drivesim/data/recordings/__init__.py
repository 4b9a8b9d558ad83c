"""Recordings: from the files that people have to tidy episodes, and back to files."""
