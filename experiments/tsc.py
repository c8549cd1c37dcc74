"""The real TypeScript compiler, as a judge: one Node process that checks many programs."""

import contextlib
import json
import os
import shutil
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from chopchop.errors import ChopChopError

_CONSOLE = "declare const console: { log(...args: any[]): void };"
_FLAGS = {
    "strict": {
        "options": {"strict": True, "target": "es2022", "lib": ["es2022"], "types": []},
        "ambient": _CONSOLE,
    },
    "paper": {"options": {"target": "es2016", "types": []}, "ambient": ""},
}


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """One error of the compiler. Code 2322 is TS2322."""

    code: int
    line: int
    message: str


def find_typescript() -> Path:
    """The `typescript` package: `$CHOPCHOP_TYPESCRIPT`, or the nearest in a `node_modules`."""
    if named := os.environ.get("CHOPCHOP_TYPESCRIPT"):
        if not Path(named, "lib", "typescript.js").is_file():
            raise ChopChopError(
                f"CHOPCHOP_TYPESCRIPT is {named}, which is not the folder of a `typescript` "
                "package: it has no lib/typescript.js"
            )
        return Path(named).resolve()
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "node_modules/typescript/lib/typescript.js").is_file():
            return folder / "node_modules/typescript"
    raise ChopChopError(
        f"TypeScript is in no node_modules from {Path.cwd()} upwards. Run "
        "`npm install typescript@5.9.3`, or set CHOPCHOP_TYPESCRIPT to that package's folder."
    )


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
        self._command = [node, str(script), str(find_typescript()), json.dumps(_FLAGS[flags])]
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
