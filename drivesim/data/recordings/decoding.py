"""Turning the bytes of a file, which may be compressed, into text."""

import codecs
import gzip
import io
from pathlib import Path

from charset_normalizer import from_bytes

from drivesim.core.errors import DrivesimError

# A table has too few letters to tell one code page from another, so only the Western ones are
# offered. Latin-1 has every byte, which keeps the numbers of any other code page readable.
CODE_PAGES = {"cp1252": "Windows-1252", "latin_1": "Latin-1"}
_ENCODINGS = ["utf_8", "utf_16", "utf_32", *CODE_PAGES]


def is_compressed(path: Path) -> bool:
    """Whether the file's name says that gzip has compressed it."""
    return path.suffix.lower() == ".gz"


def open_bytes(path: Path) -> gzip.GzipFile | io.BufferedReader:
    """Open a file for reading its uncompressed bytes."""
    return gzip.GzipFile(path) if is_compressed(path) else path.open("rb")


def open_text(path: Path, encoding: str) -> io.TextIOWrapper:
    """Open a file for reading its uncompressed text."""
    return io.TextIOWrapper(open_bytes(path), encoding)


def encoding_of(path: Path) -> str:
    """The name of a text file's encoding. One of `CODE_PAGES` is only an assumption."""
    with open_bytes(path) as file:
        content = file.read()
    # The smallest sample turns off judging by language, which columns of digits only mislead.
    match = from_bytes(
        content, steps=1, chunk_size=1, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise DrivesimError(f"{path} is not a text table; save it as CSV UTF-8, xlsx or Parquet")
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding


def checked_encoding(path: Path, encoding: str) -> str:
    """The codec for the user's `--encoding`, unless the name is unknown or the file denies it."""
    try:
        "a".encode(encoding)
    except LookupError:
        raise DrivesimError(
            f"unknown --encoding {encoding!r}; give one such as cp1250, cp1251, gbk or cp932"
        ) from None
    if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
        return "utf_8_sig"
    with open_bytes(path) as file:
        if file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8:
            raise DrivesimError(f"{path} is marked as UTF-8; leave out --encoding {encoding}")
    return encoding
