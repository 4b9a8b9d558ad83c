"""Fitting AIDA to recorded car following, in JAX."""
