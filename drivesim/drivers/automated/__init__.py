"""Controllers that are no people: cruise control, and a car that damps traffic waves."""
