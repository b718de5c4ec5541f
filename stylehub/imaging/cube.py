"""The .cube file (Adobe's Cube LUT Specification 1.0), with DaVinci Resolve's input ranges and shaper curves."""

import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stylehub.errors import PictureError
from stylehub.files import check_output, whole_file
from stylehub.imaging.formats import reason

SUFFIX = ".cube"
MAX_SIZES = {1: 65_536, 3: 129}  # by dimensions
MAX_BYTES = 100_000_000
_MAX_VALUE = 1e6
_MAX_KEYWORDS = 100
_KEYWORD = re.compile(r"^[ \t]*([A-Z][A-Z0-9_]{3,})\b(.*)", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Table:
    values: NDArray[Any]  # float32 RGB with white at 1: (size, 3), or (size, size, size, 3) by blue, green and red
    domain: tuple[float, ...] = (0, 0, 0, 1, 1, 1)  # the inputs at its first entry, and at its last

    @property
    def dimensions(self) -> int:
        return self.values.ndim - 1

    def places(self, colours: NDArray[Any]) -> NDArray[Any]:
        """Where colours fall among the entries."""
        low, high = np.reshape(self.domain, (2, 3))
        return ((colours - low) / (high - low)).clip(0, 1) * (len(self.values) - 1)


def read(path: Path) -> tuple[Table | None, Table | None]:
    """The curves and the lattice. A file has one or both."""
    role = f"The look {path.name!r:.80}"
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise PictureError(f"{role} does not exist. Check the path: {path}") from None
    except (OSError, ValueError) as error:
        raise PictureError(f"{role} cannot be opened ({reason(error)}). Check its path and permissions.") from None
    if len(data) > MAX_BYTES:
        raise PictureError(f"{role} is past the limit of {MAX_BYTES / 1e6:g} MB. Export it at a smaller size.")
    try:
        encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
        return _parse(data.decode(encoding, "replace").replace("\r", "\n"))
    except ValueError as error:
        raise PictureError(f"{role} is not a usable .cube file: {reason(error)}. Export it again.") from None


def _parse(text: str) -> tuple[Table | None, Table | None]:
    keywords: dict[str, list[str]] = {}

    def note(line: re.Match[str]) -> str:
        keywords[line[1].upper()] = line[2].partition("#")[0].split(maxsplit=4)
        return ""

    rows = _rows(_KEYWORD.sub(note, text, _MAX_KEYWORDS), sizes := _sizes(keywords))
    tables = {}
    for dimensions, size in sizes.items():
        values, rows = np.split(rows, [size**dimensions])
        tables[dimensions] = Table(values.reshape(*[size] * dimensions, 3), _domain(keywords, dimensions))
    return tables.get(1), tables.get(3)


def _numbers(keywords: dict[str, list[str]], name: str, *default: float) -> list[float]:
    try:
        numbers = [float(word) for word in keywords.get(name, default)]
    except ValueError:
        numbers = []
    if len(numbers) != len(default) or not all(abs(number) <= _MAX_VALUE for number in numbers):
        raise ValueError(f"{name} takes {len(default)} number{'s' * (len(default) > 1)} within ±{_MAX_VALUE:.0f}")
    return numbers


def _sizes(keywords: dict[str, list[str]]) -> dict[int, int]:
    sizes = {}
    for dimensions, most in MAX_SIZES.items():
        if (name := f"LUT_{dimensions}D_SIZE") in keywords:
            (size,) = _numbers(keywords, name, 0)
            if size not in range(2, most + 1):
                raise ValueError(f"{name} is {size:g}, and must be a whole number from 2 to {most}")
            sizes[dimensions] = int(size)
    if not sizes:
        raise ValueError("it has no line LUT_3D_SIZE or LUT_1D_SIZE")
    return sizes


def _domain(keywords: dict[str, list[str]], dimensions: int) -> tuple[float, ...]:
    start, end = _numbers(keywords, f"LUT_{dimensions}D_INPUT_RANGE", 0, 1)
    low, high = _numbers(keywords, "DOMAIN_MIN", *[start] * 3), _numbers(keywords, "DOMAIN_MAX", *[end] * 3)
    if np.subtract(high, low).min() < 1e-9:
        raise ValueError("its domain must end above where it starts")
    return *low, *high


def _rows(text: str, sizes: dict[int, int]) -> NDArray[Any]:
    wanted = sum(size**dimensions for dimensions, size in sizes.items())
    try:
        # One more row, so that a file with none is no special case.
        rows = np.loadtxt(io.BytesIO(f"0 0 0\n{text}".encode()), ndmin=2)[1:]
    except ValueError:
        raise ValueError("each row of its table must be three numbers") from None
    if len(rows) != wanted:
        raise ValueError(f"its size calls for {wanted} rows, and it has {len(rows)}")
    if not (np.abs(rows) <= _MAX_VALUE).all():
        raise ValueError(f"its values must be numbers within ±{_MAX_VALUE:.0f}")
    return rows.astype(np.float32)


def check_name(path: Path) -> None:
    if path.suffix.lower() != SUFFIX:
        raise PictureError(f"{path.name!r} does not name a look. End it in {SUFFIX}.")


def write(curves: Table | None, lattice: Table | None, path: Path) -> None:
    check_name(path)
    check_output(path)
    tables = [table for table in (curves, lattice) if table is not None]
    title = re.sub(r"[^\w -]", "_", path.stem, flags=re.ASCII)
    lines = [f'TITLE "{title}"']
    for table in tables:
        lines.append(f"LUT_{table.dimensions}D_SIZE {len(table.values)}")
        low, high = ([f"{end:.9g}" for end in ends] for ends in (table.domain[:3], table.domain[3:]))
        if len(tables) > 1 and len({*low, *high}) == 2:
            lines.append(f"LUT_{table.dimensions}D_INPUT_RANGE {low[0]} {high[0]}")
        elif table.domain != Table.domain:
            lines += [f"DOMAIN_MIN {' '.join(low)}", f"DOMAIN_MAX {' '.join(high)}"]
    rows = np.concatenate([table.values.reshape(-1, 3) for table in tables])
    try:
        with whole_file(path) as scratch:
            np.savetxt(scratch, rows, "%.6f", header="\n".join(lines), comments="")
    except OSError as error:
        raise PictureError(f"{path} cannot be written ({reason(error)}). Choose another place.") from None
