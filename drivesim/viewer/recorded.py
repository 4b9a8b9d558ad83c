"""The episodes of a recording as drives."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from drivesim.agents.loading import load_agent
from drivesim.drive import LANE_KEEPING, Drive
from drivesim.envs.lane_keeping import road
from drivesim.envs.settings import MAX_DURATION
from drivesim.errors import DrivesimError
from drivesim.evaluation.measure import ends_in_collision, measure, road_of
from drivesim.evaluation.rerun import rerun
from drivesim.evaluation.trial import Entrant
from drivesim.recordings.dataset import Dataset


def _pick(data: Dataset, episode: int | str, settings: dict[str, Any]) -> int:
    """By name, by position from 0, or the worst."""
    if str(episode) in data.names:
        return data.names.index(str(episode))
    if episode == "worst":
        table = measure(data, **settings).episodes
        badness = table["max_offset"] if "max_offset" in table else -table["min_ttc"]
        return int((badness + 1e6 * table["collided"]).argmax())
    if str(episode).isdecimal() and int(episode) < len(data.names):
        return int(episode)
    raise DrivesimError(
        f"{data.source} has no episode {episode}; give worst, a number from 0 to "
        f"{len(data.names) - 1}, or a name such as {data.names[0]}"
    )


def _drive(data: Dataset, index: int, scene: Any) -> Drive:
    columns = data.episode(index)
    speed = columns["speed"]
    columns["distance"] = np.append(0, np.cumsum(speed[1:] + speed[:-1])) / 2 / scene.rate
    scenery = {}
    if data.scenario == LANE_KEEPING:
        grid = road.grid(columns["distance"][-1], road.RECORDED_SPACING)
        bends = np.interp(grid, columns["distance"], columns["curvature"])
        scenery = {"road": bends, "road_spacing": road.RECORDED_SPACING, **scene.widths}
    collided = bool(ends_in_collision(data, scene)[index])
    agent = data.drivers[index] if data.drivers else "recorded"
    return Drive(
        data.scenario, scene.rate, columns, scenery, collided, agent, f"episode {data.names[index]}"
    )


def recorded_drives(
    source: Any, episode: int | str, agents: Sequence[Any], settings: dict[str, Any]
) -> list[Drive]:
    """A driver that the file names is shown as recorded; any other agent drives the episode."""
    data = Dataset.of(source)
    data.require_follower()
    scene = road_of(data, settings)
    if agents and all(agent in (data.drivers or ()) for agent in agents):
        drives = []
        for name in agents:
            own = data.subset(np.flatnonzero(np.array(data.drivers) == name))
            own = replace(own, names=[label.removeprefix(f"{name}/") for label in own.names])
            index = _pick(own, episode, settings)
            drives.append(_drive(own, index, scene))
            episode = own.names[index]
        return drives

    index = _pick(data, episode, settings)
    person = _drive(data, index, scene)
    if not agents:
        return [person]
    scene = scene.replace(data=data.subset([index]), duration=min(person.time[-1], MAX_DURATION))
    drives = []
    for agent in map(load_agent, agents):
        drive = rerun(Entrant.of(agent, scene).block(0, range(1)), 0)[0]
        drives.append(replace(drive, agent=agent.name, title=person.title))
    return [*drives, person][:2] if data.scenario == LANE_KEEPING else drives
