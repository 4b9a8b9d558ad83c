"""Drives to MP4, GIF or PNG, without a display. Frames stream to ffmpeg one by one."""

import subprocess
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pygame
from imageio_ffmpeg import get_ffmpeg_exe

from drivesim.core.errors import DrivesimError
from drivesim.core.progress import Advance, progress_bar
from drivesim.core.types import Floats
from drivesim.data.drive import Drive
from drivesim.data.files import PathLike, atomic
from drivesim.viewer.canvas import Canvas
from drivesim.viewer.frame import SIZE, draw_frame, duration, view_of

SUFFIXES = (".mp4", ".gif", ".png")
FRAME_RATE = 25
_COLLISION_HOLD = 1.0  # s for which a video stays on a collision
_PALETTE_FRAMES = 16
_PNG = "-c:v png -pix_fmt rgb24 -f image2 -update 1"
_MP4 = "-c:v libx264 -preset ultrafast -crf 23 -pix_fmt yuv420p -movflags +faststart -f mp4"


def _frames(
    drives: Sequence[Drive], times: Iterable[float], advance: Advance | None = None
) -> Iterator[pygame.Surface]:
    """The frame at each of these times (s). All of them are drawn on one surface."""
    canvas = Canvas(SIZE)
    for time in times:
        draw_frame(canvas, drives, time)
        yield canvas.surface
        if advance is not None:
            advance(1)


def _encode(frames: Iterable[pygame.Surface], arguments: list[str], path: Path) -> None:
    """Pipe the frames through ffmpeg.

    imageio-ffmpeg's own writer ignores ffmpeg's exit status, and so would not notice a full disk.
    """
    source = f"-v error -y -f rawvideo -pix_fmt bgr0 -s {SIZE[0]}x{SIZE[1]} -r {FRAME_RATE} -i -"
    command = [get_ffmpeg_exe(), *source.split(), *arguments, f"file:{path}"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, pipesize=2**20
    ) as ffmpeg:
        assert ffmpeg.stdin is not None
        with suppress(BrokenPipeError), ThreadPoolExecutor(1) as writer:
            # Each frame is drawn while the one before it is on its way to ffmpeg.
            sending = writer.submit(ffmpeg.stdin.write, b"")
            for frame in frames:
                sending.result()
                sending = writer.submit(ffmpeg.stdin.write, frame.get_buffer().raw)
            sending.result()
        _, errors = ffmpeg.communicate()
    complaint = errors.decode(errors="replace").strip()
    if ffmpeg.returncode or complaint:
        first_line, _, _ = complaint.partition("\n")
        raise DrivesimError(f"ffmpeg could not write the video: {first_line}")


def telling_time(drive: Drive) -> float:
    """The time (s) for a still picture: the collision, or else the scenario's own choice."""
    if drive.collided:
        return duration([drive])
    return view_of(drive).telling_step(drive) / drive.rate


def _frame_times(drives: Sequence[Drive], start: float, end: float | None) -> Floats:
    """The time (s) of each frame of a video."""
    last = duration(drives) if end is None else min(duration(drives), end)
    if any(drive.collided and duration([drive]) == last for drive in drives):
        last += _COLLISION_HOLD
    count = max(1, round((last - start) * FRAME_RATE))
    return start + np.arange(1, count + 1) / FRAME_RATE


def _gif_arguments(drives: Sequence[Drive], times: Floats, scale: str, palette: Path) -> list[str]:
    """Write a palette for the frames at these times, and return ffmpeg's arguments for using it.

    The palette comes from a few frames drawn in advance, so that no frame must wait in memory.
    """
    samples = _frames(drives, np.linspace(times[0], times[-1], _PALETTE_FRAMES))
    _encode(samples, ["-vf", f"{scale},palettegen=max_colors=160", "-update", "1"], palette)
    graph = f"[0]{scale}[frames];[frames][1]paletteuse=dither=none:diff_mode=rectangle"
    return ["-i", f"file:{palette}", "-filter_complex", graph, "-f", "gif"]


def write_video(
    drives: Sequence[Drive],
    path: PathLike,
    *,
    start: float | None = None,
    end: float | None = None,
    width: int = SIZE[0],
    progress: bool = False,
) -> None:
    """Write a video in real time from `start` to `end` (s). A `.png` shows the moment `start`."""
    suffix = Path(path).suffix.lower()
    whole = duration(drives)
    if start is not None and not 0 <= start <= whole:
        raise DrivesimError(f"start must be from 0 to the drive's {whole:g} s, not {start:g}")
    if end is not None and not end > (start or 0):
        raise DrivesimError("end must be after start")
    if not 160 <= width <= SIZE[0]:
        raise DrivesimError(f"width must be from 160 to {SIZE[0]} pixels")
    scale = f"scale={width // 2 * 2}:-2:flags=area"  # H.264 needs an even width and height.
    times = _frame_times(drives, start or 0, end)

    with atomic(path) as scratch, progress_bar("drawing", len(times), progress) as advance:
        if suffix == ".png":
            times = np.array([telling_time(drives[0]) if start is None else start], float)
            arguments = ["-vf", scale, *_PNG.split()]
        elif suffix == ".gif":
            arguments = _gif_arguments(drives, times, scale, scratch.with_name("palette.png"))
        else:
            arguments = ["-vf", scale, *_MP4.split()]
        _encode(_frames(drives, times, advance), arguments, scratch)
