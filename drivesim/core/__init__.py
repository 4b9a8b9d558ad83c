"""Pure numbers: dynamics, geometry, filters and planners. No Gymnasium, files or drawing."""
