"""Redraw the pictures of the README and the docs.

python scripts/make_assets.py DATA_FOLDER
"""

import sys
from pathlib import Path

import gymnasium as gym

import drivesim
from drivesim.reports.figures import episode_figure
from drivesim.reports.style import grid, save_png
from drivesim.sim.scenario import scenario_named
from drivesim.viewer.video import write_video

ASSETS = Path(__file__).parents[1] / "assets"


def draw_drives() -> None:
    settings = {k: x for k, x in scenario_named("driving").demo.items() if k != "episode"}
    warned = drivesim.evaluate("driving", episodes=50, **settings)
    write_video(warned.drives("typical"), ASSETS / "driving.gif", start=1, end=9, width=784)
    people = scenario_named("driving").default_agents[0]
    warned = drivesim.evaluate("driving", {"assisted": people}, episodes=50, **settings)
    saved = next(k for k in range(50) if warned.unassisted(k).collided > warned.drive(k).collided)
    write_video(
        [warned.drive(saved), warned.unassisted(saved)], ASSETS / "assistance.png", start=6.5
    )
    queue = drivesim.evaluate("car-following", episodes=20, lead="stop-and-go", display="N")
    write_video(queue.drives("typical"), ASSETS / "car-following.png", start=14)
    mixed = {"cars": 20, "lead": "stop-and-go", "lineup": {"acc": 0.5}, "duration": 150}
    platoon = drivesim.evaluate("platoon", episodes=20, **mixed)
    figure = episode_figure(platoon.drives("typical"))
    save_png(figure, ASSETS / "platoon.png")


def draw_pixels() -> None:
    views = {
        "60 m": (60, None),
        "25 m": (25, None),
        "8 m": (8, None),
        "H": (25, "H"),
        "N": (25, "N"),
    }
    figure, axes = grid(1, len(views), (9, 2.1))
    for panel, (label, (gap, display)) in zip(axes[0], views.items(), strict=True):
        keywords = {"gap": gap, "display": display, "speed": 20, "curvature": 0.002}
        env = gym.make("drivesim/Driving-v1", observe="pixels", **keywords)
        env.reset(seed=0)
        image = [env.step([0, 0, 1])[0] for _ in range(8)][-1]
        panel.imshow(image, cmap="gray", vmin=0, vmax=255)
        panel.set(title=f"Eyes on {label}" if display else f"Lead at {label}", xticks=[], yticks=[])
    save_png(figure, ASSETS / "pixels.png")


if __name__ == "__main__":
    draw_drives()
    draw_pixels()
    people = Path(sys.argv[1], "car-following", "i80-test.csv")
    compared = drivesim.evaluate("car-following", ["aida-population", "fvd"], data=people)
    save_png(compared.figures()["realism"], ASSETS / "realism.png")
    save_png(drivesim.sweep("brake-during-glance").figure(), ASSETS / "brake-during-glance.png")
    for model in ("slqg", "aida"):
        scorecard = drivesim.validate(f"{model}-population")
        save_png(scorecard.figure(), ASSETS / f"scorecard-{model}.png")
