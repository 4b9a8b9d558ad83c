"""A video inside a page: in a notebook, and in the report of a run."""

import html
import logging
import mimetypes
import os
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from drivesim.data.drive import Drive
from drivesim.data.files import is_signed, write_text

_MARK = "<!-- video -->"
VIDEO_SLOT = _MARK * 2
"""The place that a report keeps for a video, which goes between the two marks."""

LARGEST = 50_000_000
"""The size in bytes of the largest video that a page takes in."""

_log = logging.getLogger("drivesim")


def caption_of(drives: Sequence[Drive]) -> str:
    """Which episode a video shows, and who drives."""
    return f"{' and '.join(drive.agent for drive in drives)}, {drives[0].title}"


@dataclass(frozen=True)
class Clip:
    """A video or a still picture, which Jupyter shows.

    Attributes:
        caption: What it shows.
        media_type: Its format, as in "video/mp4".
        content: The bytes of its file.
    """

    caption: str
    media_type: str
    content: bytes = field(repr=False)

    @classmethod
    def of(cls, file: Path, drives: Sequence[Drive]) -> Clip | None:
        """The clip in a file that shows these drives, or None if it is too large for a page."""
        if file.stat().st_size > LARGEST:
            _log.warning("The video is too large for a page; shorten it with start and end.")
            return None
        return cls(caption_of(drives), str(mimetypes.guess_file_type(file)[0]), file.read_bytes())

    def _repr_html_(self) -> str:
        caption = html.escape(self.caption)
        source = f"data:{self.media_type};base64,{b64encode(self.content).decode()}"
        shared = f'style="max-width: 100%" src="{source}"'
        if self.media_type.startswith("video/"):
            media = f"<video controls muted playsinline {shared}></video>"
        else:
            media = f'<img alt="{caption}" {shared}>'
        return f"<figure>{media}<figcaption>{caption}</figcaption></figure>"


def add_to_report(report: Path, video: Path, drives: Sequence[Drive]) -> None:
    """Put the video of a worst episode into a run's report, in place of any earlier one.

    A report stays as it is if the user has edited it, if it is read-only, or if a release wrote it
    that kept no place for a video.
    """
    if not (is_signed(report) and all(os.access(x, os.W_OK) for x in (report, report.parent))):
        return
    parts = report.read_text(encoding="utf-8").split(_MARK)
    if len(parts) == 3 and (clip := Clip.of(video, drives)):
        parts[1] = f"<h2>Video of the worst episode</h2>{clip._repr_html_()}"
        write_text(report, _MARK.join(parts))
        _log.info("Added the video to %s", report)
