"""The real TypeScript compiler, as a judge: one Node process that checks many programs."""

import contextlib
import json
import shutil
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from chopchop.errors import ChopChopError
from chopchop.pruners.typescript.compiler.process import find_typescript
from chopchop.pruners.typescript.compiler.standard import CONSOLE, OPTIONS

_FLAGS = {
    "strict": {"options": OPTIONS, "ambient": CONSOLE},
    "paper": {"options": {"target": "es2016", "types": []}, "ambient": ""},
}


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """One error of the compiler. Code 2322 is TS2322."""

    code: int
    line: int
    message: str


class Tsc:
    """Checks each program alone, as a script. Use it in a `with`; threads may share it.

    `flags="strict"` is what this project calls well-typed: `--strict`, target and lib `es2022`,
    and `console.log`. `flags="paper"` is the ChopChop paper's `tsc --target es2016`.
    """

    def __init__(self, flags: Literal["strict", "paper"] = "strict") -> None:
        if flags not in _FLAGS:
            raise ChopChopError(f'flags must be "strict" or "paper", not {flags!r}')
        node = shutil.which("node")
        if node is None:
            raise ChopChopError("the TypeScript compiler needs Node, and `node` is not on PATH")
        script = Path(__file__).with_suffix(".js")
        self._lock = threading.Lock()
        self._command = [
            node,
            str(script),
            str(find_typescript(Path.cwd())),
            json.dumps(_FLAGS[flags]),
        ]
        self._process = self._start()
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._is_closed = True
        self._stop()

    def _start(self) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def _stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()

    @property
    def version(self) -> str:
        return str(self._ask(action="version"))

    def diagnostics(self, code: str, declarations: str = "") -> list[Diagnostic]:
        """The program's errors. As with `tsc`, errors of syntax hide all the others."""
        found = self._ask(action="diagnostics", code=code, declarations=declarations)
        return [Diagnostic(**fields) for fields in found]

    def errors(self, code: str, declarations: str = "") -> list[int]:
        """The distinct codes of the program's errors, sorted: empty if it compiles."""
        return sorted({found.code for found in self.diagnostics(code, declarations)})

    def transpile(self, code: str) -> str:
        """The program as JavaScript, whether or not it is well-typed."""
        return str(self._ask(action="transpile", code=code))

    def _ask(self, **request: str) -> Any:
        with self._lock:
            requests, replies = self._process.stdin, self._process.stdout
            assert requests is not None and replies is not None
            try:
                requests.write(json.dumps(request).encode() + b"\n")
                requests.flush()
                line = replies.readline()
            except (OSError, ValueError):
                line = b""
            if not line and not self._is_closed:
                # A program that ends the compiler must not fail the programs after it.
                self._stop()
                self._process = self._start()
        if not line:
            raise ChopChopError("the Node process of the TypeScript compiler has ended")
        reply = json.loads(line)
        if "failure" in reply:
            raise ChopChopError(f"the TypeScript compiler failed: {reply['failure']}")
        return reply["result"]
