"""Refit the followers that ship with drivesim, from the training files alone.

python scripts/refit.py DATA_FOLDER [MODEL ...]
"""

import sys
import time
from pathlib import Path

import drivesim
from drivesim.fitting.fit import fittable

SITES = ("i80", "asta", "100car", "motorway", "near-crash")

if __name__ == "__main__":
    training = [Path(sys.argv[1], "car-following", f"{site}-train.csv") for site in SITES]
    followers = [name for name, d in fittable().items() if d.agent.scenario == "car-following"]
    for name in sys.argv[2:] or followers:
        began = time.perf_counter()
        drivesim.fit(name, training, progress=True).save(str(fittable()[name].model))
        print(f"{name}: {time.perf_counter() - began:.0f} s", flush=True)
