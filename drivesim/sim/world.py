"""The settings that all scenarios share, in the form in which the kernels read them."""

from typing import Any

from drivesim.sim.settings import Settings

_NEVER = -1


def world_constants(settings: Settings) -> dict[str, Any]:
    """The values of those fields of `World` that follow from the settings alone."""

    def steps_in(seconds: float) -> int:
        return round(seconds * settings.rate)

    task_time = settings.task_time
    is_at_conflict = isinstance(settings.first_glance, str)
    return {
        "dt": 1 / settings.rate,
        "rate": settings.rate,
        "steps": settings.steps,
        "track_count": 1,
        "recorded": settings.data is not None,
        "is_assisted": settings.assist is not None,
        "automated": bool(settings.automated_controls),
        "reliance": settings.log_odds_of_looking_away,
        "warns": settings.warns,
        "reward_floor": settings.reward_floor,
        **{f"{term}_weight": weight for term, weight in settings.reward},
        "has_gaze": settings.has_gaze,
        "hybrid": settings.actions == "hybrid",
        "task_steps": _NEVER if task_time is None else max(1, steps_in(min(task_time, 1e6))),
        "resume_steps": steps_in(settings.resume_time),
        "shift_steps": settings.shift_steps,
        "shortest_steps": settings.shortest_steps,
        "response_steps": steps_in(settings.warning_response),
        "imposes_gaze": settings.glances != "agent",
        "glances_at_conflict": is_at_conflict and settings.stages_conflict,
        "first_glance": None if is_at_conflict else settings.first_glance,
    }
