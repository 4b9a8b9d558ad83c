"""Tables for a terminal, a notebook and a paper. Users' names stay text in each."""

import html
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from drivesim.evaluation.tables import INTERVALS, Digest, Grid, text_of

_LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*"},  # After a line break they would be options.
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
    """The texts of each row, with each value and its interval joined."""
    for labels, cells in grid.rows:
        yield [*labels, *(" ".join(cell).strip() for cell in cells)]


def _alignments(grid: Grid, left: str, right: str) -> list[str]:
    """The mark `left` for each column of labels, and `right` for each column of estimates."""
    labels, cells = grid.rows[0]
    return [left] * len(labels) + [right] * len(cells)


def _for_markdown(text: str) -> str:
    """Escape Markdown's markup. A square bracket is harmless unless a link's address follows."""
    return re.sub(r"([\\`*_<>|&$~]|(?<=\])\()", r"\\\1", " ".join(text.split()))


def _markdown(grid: Grid) -> str:
    def line(texts: Iterable[str]) -> str:
        return f"| {' | '.join(texts)} |"

    title = f"**{_for_markdown(grid.title)}**"
    header = line(map(_for_markdown, grid.header))
    rows = [line(map(_for_markdown, row)) for row in _rows(grid)]
    return "\n".join([title, "", header, line(_alignments(grid, "---", "--:")), *rows])


def _for_latex(text: str) -> str:
    """Escape LaTeX's special characters, and set a true minus sign before numbers."""
    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", text.translate(str.maketrans(_LATEX)))


def _latex(grid: Grid, notes: list[str]) -> str:
    def line(texts: Iterable[str]) -> str:
        return " & ".join(map(_for_latex, texts)) + r" \\"

    caption = _for_latex(" ".join([f"{grid.title}.", *notes]))
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{caption}}}",
            rf"\begin{{tabular}}{{{''.join(_alignments(grid, 'l', 'r'))}}}",
            r"\toprule",
            line(grid.header),
            r"\midrule",
            *map(line, _rows(grid)),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


def html_of(digest: Digest) -> str:
    """A digest as a part of a page, with its own styles and without scripts."""
    from jinja2 import Template  # Jinja is slow to load, and a terminal can do without it.

    source = Path(__file__).with_name("digest.html").read_text(encoding="utf-8")
    return Template(source, autoescape=True).render(digest=digest, intervals=INTERVALS)


class Tabled:
    """Anything with tables and notes. It prints as text, and shows with its figures in Jupyter."""

    report: Any  # Its "notes" are printed below the tables.

    def grids(self) -> list[Grid]:
        """The tables for a paper, as text."""
        raise NotImplementedError

    def digest(self) -> Digest:
        """What a terminal, a notebook and a report show."""
        return Digest("", self.grids(), notes=self.report["notes"])

    def figures(self) -> dict[str, Any]:
        """The matplotlib figures, by name."""
        return {}

    def __repr__(self) -> str:
        return self.to_text()

    def to_text(self, *, all_metrics: bool = False) -> str:
        """The text that is printed. `all_metrics` adds the other metrics under their headings."""
        return text_of(self.digest(), all_metrics=all_metrics)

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
        pictures = (
            f'<img alt="{html.escape(name)}" style="max-width: 100%" '
            f'src="data:image/png;base64,{b64encode(figure._repr_png_()).decode()}">'
            for name, figure in self.figures().items()
        )
        return "\n".join([html_of(self.digest()), *pictures])
