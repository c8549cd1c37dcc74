"""Runs generated code against a task's tests, in a child process with limits."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from chopchop.errors import ChopChopError
from chopchop.experiments.offline import offline_command
from chopchop.experiments.tsc import Tsc

# Not 0, so that a program which ends the process before its tests have run does not pass.
_PASSED = 86
# Time is counted on the CPU, so that a busy machine changes no verdict. A program that only
# waits is ended after this many times as long on the clock.
_WALL_FACTOR = 12
# What Node itself needs beside the program's heap.
_RUNTIME_MEGABYTES = 256


@dataclass(frozen=True, slots=True)
class Execution:
    """How the tests ended, and the name of the error that ended them."""

    status: Literal["passed", "failed", "time", "memory"]
    error: str = ""

    @property
    def passed(self) -> bool:
        return self.status == "passed"


class Runner:
    """Runs each program in a Node process of its own, under Node's permission model.

    Types are erased unchecked, so a program that does not compile may still pass. The child may
    use no files, start no processes and reach no network. On a machine that cannot keep it from
    the network, making a runner is an error unless `allow_network` is true.
    """

    def __init__(
        self, tsc: Tsc, *, seconds: int = 5, megabytes: int = 512, allow_network: bool = False
    ) -> None:
        node = [_node(), _permission_flag(_node())]
        offline = offline_command(node)
        if offline is None and not allow_network:
            raise ChopChopError(
                "the tests would run generated code with access to the network, which this "
                "machine has no way to bar. Use Node 25 or later, or accept that with "
                "`allow_network = true` in the benchmark's table of the config."
            )
        self._tsc = tsc
        self._seconds = seconds
        self._megabytes = megabytes
        self._command = [
            *(offline or node),
            "--no-warnings",
            f"--max-old-space-size={megabytes}",
            "--eval",
            Path(__file__).with_suffix(".js").read_text(encoding="utf-8"),
        ]

    def run(self, code: str, tests: str) -> Execution:
        """Runs the program and then its tests, which throw if it is wrong."""
        request = {"code": self._tsc.transpile(code), "tests": self._tsc.transpile(tests)}
        megabytes = self._megabytes + _RUNTIME_MEGABYTES
        return run_limited(self._command, request, self._seconds, megabytes)


def run_limited(
    command: Sequence[str], request: dict[str, str], seconds: int, megabytes: int
) -> Execution:
    """Gives a child `request` as JSON, with the exit status that means that the tests passed."""
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd=folder,
            env={name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ},
        ) as child,
    ):
        try:
            # The child waits for its input, so no generated code runs before the limits hold.
            wall = seconds * (_WALL_FACTOR if _limit(child.pid, seconds, megabytes) else 1)
            data = json.dumps({**request, "passed": _PASSED}).encode()
            _, errors = child.communicate(data, timeout=wall)
        except subprocess.TimeoutExpired:
            return Execution("time")
        finally:
            child.kill()
    return _outcome(child.returncode, errors.decode(errors="replace"))


def _limit(pid: int, seconds: int, megabytes: int) -> bool:
    """Limits CPU time, and memory outside the heap too, where the system can."""
    if sys.platform != "linux":
        return False
    import resource

    size = megabytes << 20
    with contextlib.suppress(ProcessLookupError):
        resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
        resource.prlimit(pid, resource.RLIMIT_DATA, (size, size))
        resource.prlimit(pid, resource.RLIMIT_CPU, (seconds, seconds + 1))
    return True


def node_version() -> str:
    return subprocess.check_output([_node(), "--version"], text=True).strip()


def _node() -> str:
    if (node := shutil.which("node")) is None:
        raise ChopChopError("running tests needs Node, and `node` is not on PATH")
    return node


def _outcome(code: int, errors: str) -> Execution:
    if code == _PASSED:
        return Execution("passed")
    if sys.platform == "linux" and code in (-signal.SIGXCPU, -signal.SIGKILL):
        return Execution("time")
    if any(
        sign in errors
        for sign in ("out of memory", "bad_alloc", "invalid size", "OOM", "MemoryError")
    ):
        return Execution("memory")
    return Execution("failed", errors.strip().rpartition("\n")[2][:80])


def _permission_flag(node: str) -> str:
    for flag in ("--permission", "--experimental-permission"):
        if subprocess.run([node, flag, "--eval", "0"], capture_output=True).returncode == 0:
            return flag
    raise ChopChopError("running tests needs the permission model of Node 20 or later")
