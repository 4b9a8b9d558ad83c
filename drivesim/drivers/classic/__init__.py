"""The classic models of following and of steering."""
