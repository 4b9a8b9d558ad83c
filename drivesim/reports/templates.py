"""The pages' templates, which share one frame."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from drivesim.core.version import __version__

_TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)


def filled(template: str, **values: Any) -> str:
    """A whole page from a template in this folder. Users' text in the `values` stays text."""
    return _TEMPLATES.get_template(template).render(version=__version__, **values)
