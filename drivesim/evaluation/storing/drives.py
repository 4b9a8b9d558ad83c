"""Whole drives in a file, which opens whatever becomes of the code that drove them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from drivesim.data.drive import Drive


def write_drives(path: Path, drives: Mapping[int, Drive]) -> None:
    """Write drives, by episode, as NumPy arrays without pickles."""
    about = {episode: [d.scenario, d.rate, d.collided] for episode, d in drives.items()}
    arrays: dict[str, Any] = {"about": json.dumps(about)}
    for episode, drive in drives.items():
        for part in ("columns", "scenery"):
            arrays |= {f"{episode}/{part}/{name}": x for name, x in getattr(drive, part).items()}
    np.savez_compressed(path, **arrays)


def read_drives(path: Path) -> dict[int, Drive]:
    """The drives that `write_drives` wrote."""
    with np.load(path) as stored:
        arrays = dict(stored)
    drives = {
        int(episode): Drive(scenario, rate, {}, collided=collided)
        for episode, (scenario, rate, collided) in json.loads(arrays.pop("about").item()).items()
    }
    for key, values in arrays.items():
        episode, part, name = key.split("/", 2)
        getattr(drives[int(episode)], part)[name] = values if values.ndim else values.item()
    return drives
