"""The labels of a sweep's conditions: their swept values, in a form that JSON and tables take."""

import inspect
import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from drivesim.core.errors import DrivesimError
from drivesim.evaluation.study import Condition, merged
from drivesim.evaluation.tables import condition_text


def _label_of_object(value: Any) -> Any:
    """A label for a value that JSON cannot hold."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if not inspect.isfunction(value):
        return type(value).__name__
    return f"lambda {id(value):x}" if value.__name__ == "<lambda>" else value.__name__


def plain_labels(values: Mapping[str, Any]) -> dict[str, Any]:
    """Swept values as JSON has them: the text "none" is None, and a function is its name."""
    plain = {key: merged({"value": value})["value"] for key, value in values.items()}
    return json.loads(json.dumps(plain, default=_label_of_object))


def _number_namesakes(labels: list[dict[str, Any]], key: str, values: Sequence[Any]) -> None:
    """Number the different objects that go by the name of one type, as several DataFrames do."""
    objects: dict[str, list[int]] = {}
    for own, value in zip(labels, values, strict=True):
        if own[key] == type(value).__name__ and id(value) not in objects.setdefault(own[key], []):
            objects[own[key]].append(id(value))
    for own, value in zip(labels, values, strict=True):
        namesakes = objects.get(type(value).__name__, [])
        if len(namesakes) > 1:
            own[key] += f" {namesakes.index(id(value)) + 1}"


def distinct_labels(conditions: Sequence[Condition]) -> list[dict[str, Any]]:
    """Each condition's plain labels. Two conditions with the same labels are refused."""
    labels = [plain_labels(condition.labels) for condition in conditions]
    for key in labels[0]:
        _number_namesakes(labels, key, [condition.labels[key] for condition in conditions])
    text, count = Counter(map(condition_text, labels)).most_common(1)[0]
    if count > 1:
        raise DrivesimError(f"the sweep has {text} more than once")
    return labels
