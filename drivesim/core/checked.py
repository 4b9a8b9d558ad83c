"""Checked keyword settings, with errors that name the key and the fix."""

from collections.abc import Mapping
from inspect import cleandoc
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from drivesim.core.errors import DrivesimError, unknown


def _plain(value: Any) -> Any:
    """NumPy values as the lists and numbers that they hold."""
    return value.tolist() if hasattr(value, "tolist") else value


def setting(default: Any, meaning: str, values: str, **limits: Any) -> Any:
    """Declare a setting: its default (`...` for none), what it means, and the values it takes."""
    return Field(default, description=f"{meaning}: {values}", **limits)


def number(default: Any, meaning: str, unit: str, low: float, high: float, **more: Any) -> Any:
    """Declare a setting that is a number of `unit` from `low` to `high`."""
    values = f"{unit or 'a number'} from {low:.7g} to {high:.7g}"
    return setting(default, meaning, values, ge=low, le=high, **more)


class Checked(BaseModel):
    """An immutable group of settings that takes no unknown key, NaN or infinity.

    The `help` of a subclass lists its settings.
    """

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, arbitrary_types_allowed=True, defer_build=True
    )

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        lines = [f"    {key}: {field.description}" for key, field in cls.model_fields.items()]
        cls.__doc__ = "\n".join([cleandoc(cls.__doc__ or ""), "", "Args:", *lines])

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        for key, value in given.items():
            if key not in cls.model_fields:
                raise unknown("setting", key, cls.model_fields)
            if isinstance(value, bool):  # pydantic would read it as 0 or 1
                raise DrivesimError(f"bad setting {key}={value}: it takes no true or false")
        return {key: _plain(value) for key, value in given.items()}

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        """Build the settings from keywords, or raise `DrivesimError`."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise cls._explain(error, given) from None

    @classmethod
    def _explain(cls, error: ValidationError, given: Mapping[str, Any]) -> DrivesimError:
        problems = error.errors()
        for problem in problems:
            if isinstance(cause := problem.get("ctx", {}).get("error"), DrivesimError):
                return cause
        key = str(problems[0]["loc"][0])
        expected = (cls.model_fields[key].description or "").split(": ", 1)[-1]
        if key not in given:
            return DrivesimError(f"{key} is missing: expected {expected}")
        shown = repr(given[key])
        shown = shown if len(shown) <= 60 else f"{shown[:57]}..."
        return DrivesimError(f"bad setting {key}={shown}: expected {expected}")

    def __eq__(self, other: object) -> bool:
        """Only the settings count. What is cached of them may refer back to this object."""
        keys = type(self).model_fields
        return type(other) is type(self) and all(
            getattr(self, x) == getattr(other, x) for x in keys
        )

    def given(self) -> dict[str, Any]:
        """The settings that were set rather than left at their defaults."""
        return {key: value for key, value in self if key in self.model_fields_set}

    def replace(self, **changes: Any) -> Self:
        """A copy with some settings changed, checked again."""
        return self.checked(self.given() | changes) if changes else self
