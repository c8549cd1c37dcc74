"""The index of a large vocabulary, kept on disk between processes.

A file is a line with its version, a checksum, and the trie's table as little-endian 32-bit
integers. The checksum covers the tokens too, so anything but the right table is built again.
"""

import marshal
import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from chopchop.constraint.trie import TABLE_ROWS, table_of

VERSION = 1
_WORTH_STORING = 10_000
_HEADER = b"chopchop index %d\n" % VERSION
_CHECKSUM_BYTES = 32


def stored_table(tokens: Sequence[bytes | None]) -> NDArray[np.int32]:
    if len(tokens) < _WORTH_STORING or (folder := _folder()) is None:
        return table_of(tokens)
    # Version 2 writes equal tokens alike, whether or not they are one object. It is never read.
    key = sha256(_HEADER + marshal.dumps(tuple(tokens), 2)).digest()
    path = folder / f"{key.hex()[:32]}.v{VERSION}.index"
    with suppress(OSError):
        content = path.read_bytes()
        body = content[len(_HEADER) + _CHECKSUM_BYTES :]
        if content == _file(key, body):
            return np.frombuffer(body, "<i4").reshape(TABLE_ROWS, -1)
    table = table_of(tokens)
    with suppress(OSError):  # A folder that cannot be written only costs time.
        _replace(path, _file(key, table.astype("<i4").tobytes()))
    return table


def _file(key: bytes, body: bytes) -> bytes:
    return _HEADER + sha256(key + body).digest() + body


def _folder() -> Path | None:
    if (chosen := os.environ.get("CHOPCHOP_CACHE")) is not None:
        return Path(chosen) if chosen else None
    with suppress(RuntimeError):
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "chopchop")
    return None


def _replace(path: Path, content: bytes) -> None:
    """Another process sees the old file or the new one, and never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        (draft := Path(scratch, path.name)).write_bytes(content)
        draft.replace(path)
