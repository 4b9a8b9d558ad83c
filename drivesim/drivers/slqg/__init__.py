"""The SLQG driver of Schmitt et al. (2017), and the optimal controllers of the same form."""

from pathlib import Path

SHIPPED = Path(__file__).with_name("slqg.json")
PAPERS = Path(__file__).with_name("slqg-2017.json")
METHODS = ("regression", "guessed-sensors", "fixed-policy", "steering", "joint")
"""The estimation methods, in the order of the paper's numbers."""

OF_RUN_FORMAT_2 = SHIPPED.with_name("slqg-0.2.json")
"""The driver whose eyes followers borrowed in runs of format 2, which are driven again with it."""
