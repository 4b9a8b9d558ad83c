"""Tables for a terminal, a notebook and a paper. Users' names stay text in each."""

import html
import re
from base64 import b64encode
from collections.abc import Iterator
from typing import Any

from drivesim.evaluation.tables import INTERVALS, Grid, text_of

_LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*"},  # after a line's end they would be its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "²": r"\textsuperscript{2}",
    "³": r"\textsuperscript{3}",
    "°": r"\textdegree{}",
    "–": "--",
    "∞": r"$\infty$",
    "\n": " ",
}


def _rows(grid: Grid) -> Iterator[list[str]]:
    for labels, cells in grid.rows:
        yield [*labels, *(" ".join(cell).strip() for cell in cells)]


def _aligned(grid: Grid, left: str, right: str) -> list[str]:
    labels, cells = grid.rows[0]
    return [left] * len(labels) + [right] * len(cells)


def _for_markdown(text: str) -> str:
    """A bracket is harmless unless a link's address follows it."""
    return re.sub(r"([\\`*_<>|&$~]|(?<=\])\()", r"\\\1", " ".join(text.split()))


def _markdown(grid: Grid) -> str:
    header, *rows = ([*map(_for_markdown, row)] for row in (grid.header, *_rows(grid)))
    lines = (f"| {' | '.join(row)} |" for row in (header, _aligned(grid, "---", "--:"), *rows))
    return "\n".join([f"**{_for_markdown(grid.title)}**", "", *lines])


def _for_latex(text: str) -> str:
    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", text.translate(str.maketrans(_LATEX)))


def _latex(grid: Grid, notes: list[str]) -> str:
    header, *rows = (
        " & ".join(map(_for_latex, row)) + r" \\" for row in (grid.header, *_rows(grid))
    )
    caption = _for_latex(" ".join([f"{grid.title}.", *notes]))
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{caption}}}",
            rf"\begin{{tabular}}{{{''.join(_aligned(grid, 'l', 'r'))}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


def _html(grid: Grid) -> str:
    def row(texts: list[str], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(text)}</{tag}>' for text in texts)}</tr>"

    body = "".join(row(texts, "td") for texts in _rows(grid))
    head = f"<caption>{html.escape(grid.title)}</caption><thead>{row(grid.header, 'th')}</thead>"
    return f"<table>{head}<tbody>{body}</tbody></table>"


class Tabled:
    """Anything with tables and notes. It prints as text, and shows with its figures in Jupyter."""

    report: Any

    def grids(self) -> list[Grid]:
        """The tables, as text."""
        raise NotImplementedError

    def figures(self) -> dict[str, Any]:
        """Its matplotlib figures, by name."""
        return {}

    def __repr__(self) -> str:
        return text_of(self.grids(), self.report["notes"])

    def to_markdown(self) -> str:
        """The tables and notes as Markdown."""
        notes = map(_for_markdown, (INTERVALS, *self.report["notes"]))
        return "\n\n".join([*map(_markdown, self.grids()), *notes])

    def to_latex(self) -> str:
        """The tables for LaTeX with the booktabs package. The notes go into the first caption."""
        first, *others = self.grids()
        tables = [_latex(grid, [INTERVALS]) for grid in others]
        return "\n\n".join([_latex(first, [INTERVALS, *self.report["notes"]]), *tables])

    def _repr_html_(self) -> str:
        notes = (f"<p>{html.escape(note)}</p>" for note in (INTERVALS, *self.report["notes"]))
        pictures = (
            f'<img alt="{html.escape(name)}" style="max-width: 100%" '
            f'src="data:image/png;base64,{b64encode(figure._repr_png_()).decode()}">'
            for name, figure in self.figures().items()
        )
        return "\n".join([*map(_html, self.grids()), *notes, *pictures])
