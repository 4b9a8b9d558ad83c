"""What a frame announces over its scene: warnings, interventions and collisions."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from drivesim.sim.assistance import WARNINGS
from drivesim.sim.scenario import scenario_named
from drivesim.viewer.canvas import BACKGROUND, BELIEF, DANGER, INK, PERSON, Canvas, shortened
from drivesim.viewer.moment import Moment
from drivesim.viewer.view import View

_HOLD = 0.5  # s for which a notice stays, so that the briefest can be read


def _lately(moment: Moment, column: str) -> int:
    if column not in moment.drive:
        return 0
    return int(np.bitwise_or.reduce(moment.drive[column][moment.recent(_HOLD)]))


def _notices(view: View, moment: Moment) -> Iterator[tuple[str, str, str]]:
    """Each notice's text, colour and ink."""
    if moment.collided:
        yield f"COLLISION: {view.impact_text(moment)}", DANGER, INK
        return
    for bit, name in WARNINGS.items():
        if _lately(moment, "warning") & bit:
            yield f"⚠ {name}", BELIEF, BACKGROUND
    for place, control in enumerate(scenario_named(moment.drive.scenario).controls):
        if _lately(moment, "intervening") >> place & 1:
            yield f"Assistance has the {control.part or control.name}", PERSON, BACKGROUND


def announce(canvas: Canvas, view: View, moments: Sequence[Moment], time: float) -> None:
    """Draw the notices of each drive. Where two share a scene, each notice says whose it is."""
    scenes = [view.scene_of(slot, len(moments)) for slot in range(len(moments))]
    lines = Counter[int]()
    for moment, scene in zip(moments, scenes, strict=True):
        shared = scenes.count(scene) > 1
        fresh = time < moment.time + 1.01 or all(other.collided for other in moments)
        if moment.collided and (fresh or not shared):
            canvas.veil(DANGER, scene, 0.16)
            canvas.box(DANGER, scene, 0, 6)
        who = f"{shortened(moment.drive.agent, 16)} · " if shared else ""
        for text, colour, ink in _notices(view, moment):
            size = 22 if scene.width > 800 else 17
            place = scene.centerx, scene.top + size * (1.6 + 2.1 * lines[scene.left])
            canvas.pill(who + text, place, colour, ink, size)
            lines[scene.left] += 1
