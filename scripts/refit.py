"""Refit the followers that ship with drivesim, from the training files alone.

python scripts/refit.py DATA_FOLDER [MODEL ...]
"""

import sys
import time
from pathlib import Path

import drivesim
from drivesim.drivers.following.open_road import DESIRED_SPEED
from drivesim.fitting.fit import fittable

SITES = ("i80", "asta", "100car", "motorway", "near-crash")

# These sites differ so much in headway that one set of values fits them best by ignoring the gap,
# and none has an open road. So the classic models are held to ranges in which they regulate it.
BOUNDS = {
    "idm": {"desired_speed": DESIRED_SPEED, "acceleration": (1, 3), "deceleration": (1.5, 4)},
    "fvd": {"desired_speed": DESIRED_SPEED, "relaxation": (0.1, 2)},
    "gipps": {"desired_speed": DESIRED_SPEED, "deceleration": (2, 6), "lead_deceleration": (2, 8)},
}

if __name__ == "__main__":
    training = [Path(sys.argv[1], "car-following", f"{site}-train.csv") for site in SITES]
    followers = [name for name, d in fittable().items() if d.agent.scenario == "car-following"]
    for name in sys.argv[2:] or followers:
        began = time.perf_counter()
        model = drivesim.fit(name, training, bounds=BOUNDS.get(name), progress=True)
        model.save(str(fittable()[name].model))
        print(f"{name}: {time.perf_counter() - began:.0f} s", flush=True)
