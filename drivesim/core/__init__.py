"""The foundation: vehicle dynamics, filters, random numbers, errors and checked settings."""
