"""AIDA, the active-inference driver of Wei, Garcia et al. (2023)."""
