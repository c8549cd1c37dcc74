"""The Node process in which the real compiler reads a project."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

from chopchop import ChopChopError

_SERVER = Path(__file__).with_name("server.js")


def find_typescript(start: Path) -> Path:
    """The `typescript` package: `$CHOPCHOP_TYPESCRIPT`, or the nearest in a `node_modules`."""
    if named := os.environ.get("CHOPCHOP_TYPESCRIPT"):
        if not Path(named, "lib", "typescript.js").is_file():
            raise ChopChopError(
                f"CHOPCHOP_TYPESCRIPT is {named}, which is not the folder of a `typescript` "
                "package of version 5 or 6: it has no lib/typescript.js"
            )
        return Path(named).resolve()
    for folder in (start, *start.parents):
        package = folder / "node_modules/typescript"
        if (package / "lib/typescript.js").is_file():
            return package
        if (package / "package.json").is_file():
            raise ChopChopError(
                f"{package} has no lib/typescript.js, the compiler's API up to version 6. Run "
                "`npm install --prefix FOLDER typescript@5.9.3` with a folder outside the "
                "project, and set CHOPCHOP_TYPESCRIPT to FOLDER/node_modules/typescript."
            )
    raise ChopChopError(
        f"TypeScript is in no node_modules from {start} upwards. Run "
        "`npm install typescript@5.9.3`, or set CHOPCHOP_TYPESCRIPT to that package's folder."
    )


class CompilerProcess:
    """Asks server.js about one project. Threads may share it, and it survives a fork.

    The process gives out ids as it describes types. A new process, after a fork or a time-out,
    is therefore asked the earlier questions again, in order, and gives out the same ids.
    """

    def __init__(self, typescript: Path, settings: Mapping[str, object], seconds: float) -> None:
        node = shutil.which("node")
        if node is None:
            raise ChopChopError("the TypeScript compiler needs Node, and `node` is not on PATH")
        self._command = [node, str(_SERVER), str(typescript)]
        self._seconds = seconds
        self._lock = threading.Lock()
        self._node: _NodeChild | None = None
        self._described: dict[str, Any] = {}
        _ALL.add(self)
        self.settings: dict[str, Any] = self.describe("open", settings)
        """The compiler's `version`, and the boolean `options` that are on."""

    def describe(self, *request: object) -> Any:
        """The reply to a question about declarations. Each is put to the compiler only once."""
        line = json.dumps(request)
        if line not in self._described:
            with self._lock:
                if line not in self._described:
                    self._described[line] = self._ask(line)
        return self._described[line]

    def errors(self, text: str) -> list[dict[str, Any]]:
        """The `code`, `offset` and `message` of each error of the file, if it has this text."""
        with self._lock:
            found: list[dict[str, Any]] = self._ask(json.dumps(["errors", text]))
        return found

    def close(self) -> None:
        """Ends the process. A later question starts another."""
        with self._lock:
            if self._node is not None:
                self._node.stop()
                self._node = None

    def _ask(self, line: str) -> Any:
        # A process that is interrupted may still send its reply, so it is kept only on success.
        node, self._node = self._node, None
        try:
            if node is None or node.has_ended():
                node = _NodeChild(self._command)
                self._replay(node)
            reply = node.exchange(line, self._seconds)
        except BaseException:
            if node is not None:
                node.stop()
            raise
        self._node = node
        if "mistake" in reply:
            raise ChopChopError(reply["mistake"])
        if "failure" in reply:
            self._node = None
            node.stop()
            raise ChopChopError(f"the TypeScript compiler failed: {reply['failure']}")
        return reply["result"]

    def _replay(self, node: _NodeChild) -> None:
        for line, result in self._described.items():
            if node.exchange(line, self._seconds) != {"result": result}:
                raise ChopChopError(
                    "the project's declarations have changed since the constraint was made. "
                    "Call well_typed() again."
                )

    def _leave_to_parent(self) -> None:
        self._lock = threading.Lock()
        self._node = None


class _NodeChild:
    """One child process, which ends when this object or the Python process does."""

    def __init__(self, command: list[str]) -> None:
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115 (`stop` closes it)
        # With a session of its own, the process does not get the terminal's Ctrl-C.
        self._process = subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._complaints,
            start_new_session=True,
        )
        self.stop = weakref.finalize(self, _stop, self._process, self._complaints, os.getpid())

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def exchange(self, line: str, seconds: float) -> dict[str, Any]:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None and replies is not None
        is_late = threading.Event()

        def give_up() -> None:
            is_late.set()
            self._process.kill()

        timer = threading.Timer(seconds, give_up)
        timer.daemon = True
        timer.start()
        # The pipes have no buffers, whose locks and contents a fork would copy.
        unsent, received = line.encode() + b"\n", bytearray()
        try:
            with contextlib.suppress(OSError):
                while unsent:
                    unsent = unsent[requests.write(unsent) :]
                while not received.endswith(b"\n") and (piece := replies.read(1 << 16)):
                    received += piece
        finally:
            timer.cancel()
        if received.endswith(b"\n"):
            reply: dict[str, Any] = json.loads(received)
            return reply
        if is_late.is_set():
            raise ChopChopError(
                f"the TypeScript compiler gave no answer in {seconds:g} seconds. "
                "Raise compiler_seconds, or name a tsconfig.json that includes fewer files."
            )
        self._complaints.seek(0)
        lines = self._complaints.read().decode(errors="replace").splitlines()
        cause = next((f": {line.strip()}" for line in lines if "error" in line.lower()), "")
        raise ChopChopError(f"the Node process of the TypeScript compiler has ended{cause[:300]}")


def _stop(process: subprocess.Popen[bytes], complaints: IO[bytes], parent: int) -> None:
    if os.getpid() == parent:
        process.kill()
        process.wait()
    else:
        # This is a fork, whose copy of the process must be neither killed nor waited for.
        process.returncode = 0
    for stream in filter(None, (process.stdin, process.stdout, complaints)):
        stream.close()


_ALL: weakref.WeakSet[CompilerProcess] = weakref.WeakSet()


def _after_fork() -> None:
    for compiler in _ALL:
        compiler._leave_to_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
