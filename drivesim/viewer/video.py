"""Drives to MP4, GIF or PNG, without a display. Frames stream to the encoder one by one."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import VideoReformatter

from drivesim.core.errors import DrivesimError
from drivesim.core.progress import Advance, progress_bar
from drivesim.core.types import Floats
from drivesim.data.drive import Drive
from drivesim.data.files import PathLike, atomic
from drivesim.viewer.canvas import Canvas
from drivesim.viewer.frame import SIZE, draw_frame, duration, view_of

type Frames = Iterable[av.VideoFrame]
type Conversion = Callable[[av.VideoFrame], av.VideoFrame]


class _Format(NamedTuple):
    """A kind of file, in FFmpeg's terms."""

    container: str
    codec: str
    pixels: str  # the format to which a drawn frame is converted
    options: dict[str, str]


# A constant quantiser (qp) spares x264 the analysis of each frame that a rate factor needs.
_H264 = {"preset": "ultrafast", "qp": "20", "movflags": "+faststart"}
_FORMATS = {
    ".mp4": _Format("mp4", "libx264", "yuv420p", _H264),
    ".gif": _Format("gif", "gif", "rgb24", {}),
    ".png": _Format("image2pipe", "png", "rgb24", {}),
}
SUFFIXES = tuple(_FORMATS)
FRAME_RATE = 25
_COLLISION_HOLD = 1.0  # s for which a video stays on a collision
_PALETTE_FRAMES = 16
_WAITING_FRAMES = 4  # the most that are drawn and not yet encoded


def _drawn(drives: Sequence[Drive], times: Floats, advance: Advance | None = None) -> Frames:
    """The frame at each of these times (s)."""
    for index, time in enumerate(times.tolist()):
        canvas = Canvas(SIZE)  # A frame shares its canvas's memory.
        draw_frame(canvas, drives, time)
        pixels = np.frombuffer(canvas.surface.get_buffer(), np.uint8).reshape(*SIZE[::-1], 4)
        frame = av.VideoFrame.from_numpy_buffer(pixels, "bgra")
        frame.pts, frame.time_base = index, Fraction(1, FRAME_RATE)
        yield frame
        if advance is not None:
            advance(1)


def _scaling(width: int, pixels: str) -> Conversion:
    """The conversion of a drawn frame to this width and pixel format."""
    width = width // 2 * 2  # H.264 needs an even width and height.
    height = (width * SIZE[1] // SIZE[0] + 1) // 2 * 2
    return partial(
        VideoReformatter().reformat,
        width=width,
        height=height,
        format=pixels,
        interpolation="AREA",
        threads=1,
    )


def _with_palette(scale: Conversion, samples: Frames) -> Conversion:
    """Follow `scale` with a change to the few colours of a GIF, chosen to suit the samples."""
    scaled = [scale(sample) for sample in samples]
    graph = Graph()
    sample_input, frame_input = graph.add_buffer(scaled[0]), graph.add_buffer(scaled[0])
    choose = graph.add("palettegen", "max_colors=160")
    recolour = graph.add("paletteuse", "dither=none:diff_mode=rectangle")
    graph.link_nodes(frame_input, recolour, graph.add("buffersink"))
    sample_input.link_to(choose)
    choose.link_to(recolour, input_idx=1)
    graph.configure()
    for sample in (*scaled, None):  # None ends the input.
        sample_input.push(sample)

    def convert(frame: av.VideoFrame) -> av.VideoFrame:
        frame_input.push(scale(frame))
        return graph.vpull()

    return convert


def _encode(frames: Frames, convert: Conversion, kind: _Format, path: Path) -> None:
    """Write the frames to a file. A thread converts and encodes each while later ones are drawn."""
    with (
        av.open(path, "w", kind.container, options=kind.options) as file,
        ThreadPoolExecutor(1) as encoder,
    ):
        stream = cast(av.VideoStream, file.add_stream(kind.codec, FRAME_RATE))
        stream.codec_context.thread_count = 1  # More threads would slow the drawing.

        def write(drawn: av.VideoFrame) -> None:
            frame = convert(drawn)
            if not stream.codec_context.is_open:
                stream.codec_context.format = frame.format  # This includes the frame's size.
            file.mux(stream.encode(frame))

        list(encoder.map(write, frames, buffersize=_WAITING_FRAMES))
        file.mux(stream.encode(None))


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
    times = _frame_times(drives, start or 0, end)
    if suffix == ".png":
        times = np.array([telling_time(drives[0]) if start is None else start], float)
    kind = _FORMATS[suffix]
    convert = _scaling(width, kind.pixels)
    if suffix == ".gif":
        # The palette comes from a few frames drawn in advance, so that no frame must wait.
        samples = _drawn(drives, np.linspace(times[0], times[-1], _PALETTE_FRAMES))
        convert = _with_palette(convert, samples)

    with atomic(path) as scratch, progress_bar("drawing", len(times), progress) as advance:
        try:
            _encode(_drawn(drives, times, advance), convert, kind, scratch)
        except av.FFmpegError as error:
            raise DrivesimError(f"FFmpeg could not write the video: {error.strerror}") from error
