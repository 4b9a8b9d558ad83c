"""Fitting the SLQG driver to recorded steering and glances, in JAX."""
