"""Files: recordings, model files, and the rule for replacing outputs."""
