"""Refit every model that ships with drivesim, from the training files alone.

python scripts/refit.py DATA_FOLDER [MODEL ...]
"""

import sys
import time
from pathlib import Path

from calibrate_slqg import calibrate

import drivesim
from drivesim.fitting.fit import MODELS
from drivesim.models import SHIPPED

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    training = [folder / "car-following" / f"{site}-train.csv" for site in ("i80", "asta")]
    for name in sys.argv[2:] or MODELS:
        began = time.perf_counter()
        model = calibrate(folder) if name == "slqg" else drivesim.fit(name, training, progress=True)
        model.save(SHIPPED / f"{name}.json")
        print(f"{name}: {time.perf_counter() - began:.0f} s")
