"""Find the weight variable of an SPSS file, which pyreadstat does not report.

The layout is that of "System File Format" in the PSPP Developers Guide.
"""

import math
import struct
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

_HEADER = struct.Struct("64x B 11x 4s")
"""The first byte of the layout code, which is 0 in a big-endian file, and the weight's slot."""


def read_weight_position(path: Path, storage_widths: Sequence[int]) -> int | None:
    """Return the index of the weight variable, or None. `storage_widths` are in bytes per variable."""
    with path.open("rb") as file:
        is_little_endian, slot_bytes = _HEADER.unpack(file.read(_HEADER.size))
    slot = int.from_bytes(slot_bytes, "little" if is_little_endian else "big")
    start_slots = list(accumulate(map(_count_slots, storage_widths), initial=1))[:-1]
    return start_slots.index(slot) if slot in start_slots else None


def _count_slots(width: int) -> int:
    """Return a variable's number of 8-byte slots. Text over 255 bytes takes 32 for every full 252."""
    segment_count = (width - 1) // 252 if width > 255 else 0
    return 32 * segment_count + math.ceil((width - 252 * segment_count) / 8)
