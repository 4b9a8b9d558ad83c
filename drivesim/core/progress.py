"""Progress bars, always on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

Advance = Callable[[int], None]


@contextmanager
def progress_bar(label: str, total: int | None, show: bool) -> Iterator[Advance]:
    """Yield a function that advances the bar. Only a terminal gets to see it."""
    if not show:
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        yield partial(bar.advance, bar.add_task(escape(label), total=total))
