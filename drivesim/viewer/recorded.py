"""The episodes of a recording as drives."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.data.drive import Drive
from drivesim.data.recordings.dataset import Dataset
from drivesim.drivers.loading import load_agent
from drivesim.evaluation.episodes.again import drive_again
from drivesim.evaluation.episodes.comparison import Participant
from drivesim.evaluation.measure import ends_in_collision, measure, measures_for
from drivesim.sim.measures import Measures
from drivesim.sim.values import MAX_DURATION
from drivesim.viewer.frame import view_of


def _pick(data: Dataset, episode: int | str, settings: dict[str, Any]) -> int:
    """By name, by position from 0, or the worst."""
    if str(episode) in data.names:
        return data.names.index(str(episode))
    if episode == "worst":
        table = measure(data, **settings).episodes
        return int(measures_for(data, settings).severity(dict(table)).argmax())
    if str(episode).isdecimal() and int(episode) < len(data.names):
        return int(episode)
    raise DrivesimError(
        f"{data.source} has no episode {episode}; give worst, a number from 0 to "
        f"{len(data.names) - 1}, or a name such as {data.names[0]}"
    )


def _drive(data: Dataset, index: int, measures: Measures) -> Drive:
    columns = data.episode(index)
    scenery, scene = measures.recorded_scenery(columns), measures.settings
    collided = bool(ends_in_collision(data, measures)[index])
    agent = data.drivers[index] if data.drivers else "recorded"
    return Drive(
        data.scenario, scene.rate, columns, scenery, collided, agent, f"episode {data.names[index]}"
    )


def recorded_drives(
    source: Any, episode: int | str, agents: Sequence[Any], settings: dict[str, Any]
) -> list[Drive]:
    """A driver that the file names is shown as recorded; any other agent drives the episode."""
    data = Dataset.of(source)
    data.require_whole()
    measures = measures_for(data, settings)
    if agents and all(agent in (data.drivers or ()) for agent in agents):
        drives = []
        for name in agents:
            own = data.subset(np.flatnonzero(np.array(data.drivers) == name))
            own = replace(own, names=[label.removeprefix(f"{name}/") for label in own.names])
            index = _pick(own, episode, settings)
            drives.append(_drive(own, index, measures))
            episode = own.names[index]
        return drives

    index = _pick(data, episode, settings)
    person = _drive(data, index, measures)
    if not agents:
        return [person]
    scene = measures.settings.replace(
        data=data.subset([index]), duration=min(person.time[-1], MAX_DURATION)
    )
    drives = []
    for agent in map(load_agent, agents):
        drive = drive_again(Participant.of(agent, scene).batch(0, range(1)), [0])[0][0]
        drives.append(replace(drive, agent=agent.name, title=person.title))
    return drives if view_of(person).shows_person else [*drives, person][:2]
