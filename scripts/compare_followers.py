"""The followers on held-out real recordings, and the comparison of Wei, Garcia et al.

python scripts/compare_followers.py DATA_FOLDER [SEEDS]

First the shipped models. With SEEDS, each model is then refitted on I-80 alone, so that AstaZero is
a new site.
"""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import drivesim

MODELS = ("aida", "aida-map", "idm", "fvd", "gipps", "bc-mlp", "bc-rnn")
SITES = {"I-80": "i80", "AstaZero": "asta", "100-Car": "100car", "Motorway": "motorway"}
DRAWS = 10  # of each near-crash


def metrics(agent: Any, file: Path, **keywords: Any) -> dict[str, Any]:
    result = drivesim.evaluate("car-following", agent, data=file, display=None, **keywords)
    return next(iter(result.report["agents"].values()))


def accuracy(agent: Any, folder: Path) -> dict[str, str]:
    """ADE-IQM with the mean action, its interval, and any collisions."""
    cells = {}
    for site, name in SITES.items():
        found = metrics(agent, folder / f"{name}-test.csv", deterministic=True)
        crashes = found["collision_rate"]["value"]
        cells[site] = "{value:.2f} [{low:.2f}, {high:.2f}]".format_map(found["ade_iqm"])
        cells[site] += f"; {crashes:.1%} crash" if crashes else ""
    return cells


def near_crashes(agent: str, folder: Path) -> dict[str, str]:
    """Taking over after 2 s, with the person's glances."""
    events = drivesim.read_recording(folder / "near-crash-test.csv")
    count = DRAWS * events["episode"].nunique()
    run = drivesim.evaluate(
        "car-following", [agent, "recorded"], data=events, warm_up=2, episodes=count
    )
    own, people = run.columns.values()
    found = run.report["agents"][agent]
    hard = ~np.isnan(people["hard_braking_at"])
    errors = np.abs(own["hard_braking_at"] - people["hard_braking_at"])[hard]
    reached = errors[~np.isnan(errors)]
    return {
        "Collisions": "{value:.1%} [{low:.0%}, {high:.0%}]".format_map(found["collision_rate"]),
        f"Peak deceleration (m/s²); people {np.median(people['peak_deceleration']):.1f}": (
            "{value:.1f} [{low:.1f}, {high:.1f}]".format_map(found["peak_deceleration"])
        ),
        "Reaches 4 m/s² where they did": f"{len(reached) / len(errors):.0%}",
        "Median error in that time (s)": f"{np.median(reached):.2f}" if len(reached) else "–",
    }


def on_both_sites(agent: Any, folder: Path) -> dict[str, float]:
    """With sampled actions, as in the slides."""
    found = {}
    for site in ("I-80", "AstaZero"):
        value = {
            k: x["value"] for k, x in metrics(agent, folder / f"{SITES[site]}-test.csv").items()
        }
        found[f"{site}: ADE-IQM (m)"] = value["ade_iqm"]
        found[f"{site}: collisions (%)"] = 100 * value["collision_rate"]
        found[f"{site}: MAE-IQM (m/s²)"] = value["mae_iqm"]
    return found


def summary(values: pd.Series) -> str:
    spread = f" ({values.min():.2f} to {values.max():.2f})"
    return f"{values.median():.2f}" + (spread if values.nunique() > 1 else "")


def show(title: str, rows: dict[str, Any]) -> None:
    header = list(dict(next(iter(rows.values()))))
    print(f"\n{title}\n\n| | {' | '.join(header)} |\n{'| --- ' * (len(header) + 1)}|")
    for name, cells in rows.items():
        print(f"| `{name}` | {' | '.join(dict(cells).values())} |", flush=True)


if __name__ == "__main__":
    folder, seeds = Path(sys.argv[1]) / "car-following", int(sys.argv[2]) if sys.argv[2:] else 0
    show("ADE-IQM (m) with the mean action", {name: accuracy(name, folder) for name in MODELS})
    braking = ("aida", "aida-population", "idm", "fvd", "gipps", "r157", "bc-rnn")
    show("Near-crashes", {name: near_crashes(name, folder) for name in braking})
    if seeds:
        refitted = {}
        for name in MODELS:
            began = time.perf_counter()
            fits = [drivesim.fit(name, folder / "i80-train.csv", seed=n) for n in range(seeds)]
            print(f"{name}: {(time.perf_counter() - began) / seeds:.0f} s a fit", file=sys.stderr)
            refitted[name] = pd.DataFrame([on_both_sites(x, folder) for x in fits]).apply(summary)
        show(f"Fitted on I-80 alone: the median and range of {seeds} seeds", refitted)
