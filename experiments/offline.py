"""Finds a way to start Node without a network, and tries it before trusting it."""

import contextlib
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

_BARRED = 87
_PROBE = f"""
try {{
  require("node:net").connect(Number(process.argv[1]), "127.0.0.1")
    .on("connect", () => process.exit(0)).on("error", () => process.exit({_BARRED}));
}} catch {{ process.exit({_BARRED}); }}
"""
_PROBE_SECONDS = 60


def offline_command(node: Sequence[str]) -> list[str] | None:
    """A command that acts as `node` but has no network, or None if this machine has none.

    A command counts only if it fails to reach a port that this process opens on the loopback
    address. Each one replaces itself with Node, so limits that are set on its process hold.
    """
    with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
        for wrapper in _wrappers():
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                probe = [*wrapper, *node, "--eval", _PROBE, port]
                ended = subprocess.run(
                    probe, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS
                )
                if ended.returncode == _BARRED:
                    return [*wrapper, *node]
    return None


def _wrappers() -> Iterator[list[str]]:
    if sys.platform == "linux":
        yield [sys.executable, "-I", "-S", "-B", str(Path(__file__).with_name("no_sockets.py"))]
    if unshare := shutil.which("unshare"):
        yield [unshare, "--user", "--net"]
    if sandbox := shutil.which("sandbox-exec"):
        yield [sandbox, "-p", "(version 1) (allow default) (deny network*)"]
    yield []  # From version 25, Node's permission model bars the network by itself.
