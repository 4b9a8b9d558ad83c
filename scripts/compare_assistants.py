"""Plot trained assistants against the built-in rules: injuries avoided against alarms per hour.

python scripts/compare_assistants.py assistant-0.zip assistant-1.zip --out assistants.png
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import drivesim
from drivesim.reports.style import grid, look, save_png, styled
from drivesim.scenarios.car_following.role import ABSORBED

METRICS = ("alarms_per_hour", "injuries_avoided", "crashes_avoided")
FOLLOWERS = {"aida-population": "whom the learner trained with", "idm": "whom it never met"}
RULES = {
    "fcw+aeb": [{"assist": "fcw+aeb", "fcw_ttc": ttc} for ttc in (1.2, 1.8, 2.4, 3.2, 4, 5)],
    "fcw+aeb, earlier braking": [{"assist": "fcw+aeb", "aeb_ttc": ttc} for ttc in (2, 2.5, 3.2)],
    "dms, addw": [
        {"assist": "dms", "dms_rule": "addw", "dms_glance": glance} for glance in (5.5, 3.5, 2, 1)
    ],
    "dms, attend": [
        {"assist": "dms", "dms_rule": "attend", "dms_glance": buffer} for buffer in (8, 4, 2)
    ],
}


def score(follower: str, settings: dict[str, Any], episodes: int) -> np.ndarray:
    """The `METRICS` of one system, as `[metric, value or low or high]`."""
    conflicts = ABSORBED | {"lead": "conflict", "duration": 20, "episodes": episodes}
    result = drivesim.evaluate("car-following", follower, seed=1000, **conflicts, **settings)
    found = result.report["agents"][follower]
    table = np.array([[found[name][key] for key in ("value", "low", "high")] for name in METRICS])
    table[1:] *= 100
    cells = [f"{value:.3g} [{low:.3g}, {high:.3g}]" for value, low, high in table]
    print("|", follower, "|", settings, "|", " | ".join(cells), "|", flush=True)
    return table


@styled
def plot(scores: dict[str, dict[str, np.ndarray]], out: Path) -> None:
    figure, axes = grid(1, len(scores), (11, 4.4), sharey=True)
    for panel, (follower, systems) in zip(axes[0], scores.items(), strict=True):
        for index, (name, table) in enumerate(systems.items()):
            alarms, injuries = table[:, 0, 0], table[:, 1]
            style = look(index) | ({} if name in RULES else {"linestyle": "", "marker": "*"})
            errors = np.abs(injuries[:, 1:].T - injuries[:, 0])
            size = 5 if name in RULES else 13
            panel.errorbar(
                alarms, injuries[:, 0], errors, elinewidth=0.7, ms=size, label=name, **style
            )
        panel.set_xscale("symlog", linthresh=1)
        panel.xaxis.set_major_formatter("{x:g}")
        panel.set(xlabel="Alarms per hour of ordinary driving", xlim=(-0.2, 1000))
        panel.set_title(f"{follower}, {FOLLOWERS[follower]}")
    axes[0, 0].set_ylabel("Injuries avoided (%)")
    axes[0, 0].legend(loc="lower left")
    save_png(figure, out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="files from drivesim train assistant")
    parser.add_argument("--out", type=Path, default="assistants.png")
    parser.add_argument("--episodes", type=int, default=4000)
    given = parser.parse_args()
    systems = RULES | {"PPO": [{"assist": file} for file in given.files]}
    scores = {
        follower: {
            name: np.array([score(follower, one, given.episodes) for one in conditions])
            for name, conditions in systems.items()
        }
        for follower in FOLLOWERS
    }
    plot(scores, given.out)
