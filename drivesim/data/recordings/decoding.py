"""Bytes to text."""

from pathlib import Path

from charset_normalizer import from_path

from drivesim.core.errors import DrivesimError

# A table has too few letters to tell one code page from another, so only the Western ones are
# offered. Latin-1 has every byte, which keeps the numbers of any other code page readable.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def encoding_of(path: Path) -> str:
    """The name of a text file's encoding."""
    # The smallest sample turns off judging by language, which columns of digits only mislead.
    match = from_path(
        path, steps=1, chunk_size=1, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise DrivesimError(f"{path} is not a text table; save it as CSV UTF-8, xlsx or Parquet")
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding
