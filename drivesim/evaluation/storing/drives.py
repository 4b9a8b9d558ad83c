"""Whole drives in a file, which still opens when the code that drove them has changed."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from drivesim.data.drive import Drive


def write_drives(path: Path, drives: Mapping[int, Drive]) -> None:
    """Write drives, by episode, as NumPy arrays without pickles."""
    about = {
        episode: [drive.scenario, drive.rate, drive.collided] for episode, drive in drives.items()
    }
    arrays: dict[str, Any] = {"about": json.dumps(about)}
    for episode, drive in drives.items():
        for part in ("columns", "scenery"):
            for name, values in getattr(drive, part).items():
                arrays[f"{episode}/{part}/{name}"] = values
    np.savez_compressed(path, **arrays)


def read_drives(path: Path) -> dict[int, Drive]:
    """The drives that `write_drives` wrote."""
    with np.load(path, allow_pickle=False) as stored:
        arrays = dict(stored)
    about = json.loads(arrays.pop("about").item())
    drives = {
        int(episode): Drive(scenario, rate, {}, collided=collided)
        for episode, (scenario, rate, collided) in about.items()
    }
    for key, values in arrays.items():
        episode, part, name = key.split("/", 2)
        getattr(drives[int(episode)], part)[name] = values if values.ndim else values.item()
    return drives
