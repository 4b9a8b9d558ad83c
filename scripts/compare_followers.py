"""The shipped followers on real recordings: by default the held-out ones.

python scripts/compare_followers.py DATA_FOLDER [train]
"""

import logging
import sys
from pathlib import Path
from typing import Any

import numpy as np

import drivesim

BRAKING = ("aida", "aida-population", "idm", "fvd", "gipps", "r157", "jrc-cc", "bc-rnn")
MODELS = ("aida", "aida-population", "aida-map", "idm", "fvd", "gipps", "bc-mlp", "bc-rnn")
SITES = {"I-80": "i80", "AstaZero": "asta", "100-Car": "100car", "Motorway": "motorway"}
DRAWS = 10  # of each near-crash


def metrics(agent: Any, file: Path, **keywords: Any) -> dict[str, Any]:
    result = drivesim.evaluate("car-following", agent, data=file, display=None, **keywords)
    return next(iter(result.report["agents"].values()))


def with_interval(estimate: dict[str, Any], form: str) -> str:
    """A value, and its interval unless there are too few drivers for one."""
    value, low, high = (estimate[key] for key in ("value", "low", "high"))
    return f"{value:{form}}" if low is None else f"{value:{form}} [{low:{form}}, {high:{form}}]"


def accuracy(agent: Any, folder: Path, split: str) -> dict[str, str]:
    """ADE-IQM with the mean action, its interval, and any collisions."""
    cells = {}
    for site, name in SITES.items():
        found = metrics(agent, folder / f"{name}-{split}.csv", deterministic=True)
        crashes = found["collision_rate"]["value"]
        cells[site] = with_interval(found["ade_iqm"], ".2f")
        cells[site] += f"; {crashes:.1%} crash" if crashes else ""
    return cells


def near_crashes(agent: str, folder: Path, split: str) -> dict[str, str]:
    """Taking over after 2 s, with the person's glances."""
    events = drivesim.read_recording(folder / f"near-crash-{split}.csv")
    count = DRAWS * events["episode"].nunique()
    run = drivesim.evaluate(
        "car-following", [agent, "recorded"], data=events, warm_up=2, episodes=count
    )
    own, people = run.columns.values()
    found = run.report["agents"][agent]
    hard = ~np.isnan(people["hard_braking_at"])
    errors = (own["hard_braking_at"] - people["hard_braking_at"])[hard]
    reached = errors[~np.isnan(errors)]
    return {
        "Collisions": with_interval(found["collision_rate"], ".0%"),
        f"Median peak deceleration (m/s²); people {np.median(people['peak_deceleration']):.1f}": (
            with_interval(found["peak_deceleration"], ".1f")
        ),
        "Reaches 4 m/s² where they did": f"{len(reached) / len(errors):.0%}",
        "Median time after they did (s)": f"{np.median(reached):+z.1f}" if len(reached) else "–",
    }


def show(title: str, rows: dict[str, Any]) -> None:
    header = list(dict(next(iter(rows.values()))))
    print(f"\n{title}\n\n| | {' | '.join(header)} |\n{'| --- ' * (len(header) + 1)}|")
    for name, cells in rows.items():
        print(f"| `{name}` | {' | '.join(dict(cells).values())} |", flush=True)


if __name__ == "__main__":
    logging.getLogger("drivesim").setLevel("ERROR")
    folder, split = Path(sys.argv[1]) / "car-following", sys.argv[2] if sys.argv[2:] else "test"
    errors = {name: accuracy(name, folder, split) for name in MODELS}
    show("ADE-IQM (m) with the mean action", errors)
    show("Near-crashes", {name: near_crashes(name, folder, split) for name in BRAKING})
