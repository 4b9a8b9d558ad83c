"""Redraw the pictures of the README and the docs.

python scripts/make_assets.py
"""

from pathlib import Path

import numpy as np

import drivesim
from drivesim.drive import Drive, stretches
from drivesim.reports.style import save_png
from drivesim.viewer.video import write_video

ASSETS = Path(__file__).parents[1] / "assets"
BEFORE, AFTER = 3.5, 3.5  # s around the end of the telling glance


def best_story(drive: Drive) -> tuple[float, float]:
    """How clearly a glance shows a drift and its correction, and when that glance ends."""
    offset, stories = drive["offset"], [(0.0, 0.0)]
    for start, end in stretches(drive["gaze"] > 0):
        if 12 * drive.rate < end < len(drive) - AFTER * drive.rate and 50 < end - start < 80:
            before, peak, after = np.abs(offset[[start, end + 15, end + 85]])
            stories.append((peak - 2 * before - after, end / drive.rate))
    return max(stories)


if __name__ == "__main__":
    lane = drivesim.evaluate("lane-keeping", "slqg-population", episodes=150, speed=80 / 3.6)
    drive = max(map(lane.drive, range(150)), key=best_story)
    moment = best_story(drive)[1]
    write_video(
        [drive], ASSETS / "lane-keeping.gif", start=moment - BEFORE, end=moment + AFTER, width=784
    )

    queue = drivesim.evaluate("car-following", "aida", episodes=20, lead="stop-and-go", display="N")
    drivesim.replay(queue, "typical", video=ASSETS / "car-following.png", start=14)
    save_png(drivesim.sweep("brake-during-glance").figure(), ASSETS / "brake-during-glance.png")
