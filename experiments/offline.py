"""Finds a way to start Node or Python without a network, and tries it before trusting it."""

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
PYTHON_PROBE = (
    "-c",
    f"""
import socket, sys
try:
    socket.create_connection(("127.0.0.1", int(sys.argv[1])))
except OSError:
    sys.exit({_BARRED})
""",
)
_PROBE_SECONDS = 60


def offline_command(
    program: Sequence[str], probe: Sequence[str] = ("--eval", _PROBE)
) -> list[str] | None:
    """A command that acts as `program` but has no network, or None if this machine has none.

    A command counts only if it fails to reach a port that this process opens on the loopback
    address. Each one replaces itself with the program, so limits that are set on its process
    hold. `probe` are the arguments with which the program tries the port.
    """
    with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
        for wrapper in _wrappers():
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                trial = [*wrapper, *program, *probe, port]
                ended = subprocess.run(
                    trial, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS
                )
                if ended.returncode == _BARRED:
                    return [*wrapper, *program]
    return None


def _wrappers() -> Iterator[list[str]]:
    if sys.platform == "linux":
        yield [sys.executable, "-I", "-S", "-B", str(Path(__file__).with_name("no_sockets.py"))]
    if unshare := shutil.which("unshare"):
        yield [unshare, "--user", "--net"]
    if sandbox := shutil.which("sandbox-exec"):
        yield [sandbox, "-p", "(version 1) (allow default) (deny network*)"]
    yield []  # From version 25, Node's permission model bars the network by itself.
