"""The standard library as a table: the compiler's replies about lib es2022, kept in a file.

    python -m chopchop.pruners.typescript.compiler.standard

writes the table again, from the `typescript` package that `find_typescript` finds.
"""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .process import CompilerProcess, find_typescript

TABLE = Path(__file__).with_suffix(".tsv")
OPTIONS = {"strict": True, "target": "es2022", "lib": ["es2022"], "types": []}
CONSOLE = "declare const console: { log(...args: any[]): void };"


class StandardTable:
    """Answers as a `CompilerProcess` would. A line is a request and its reply, apart by tabs."""

    def __init__(self) -> None:
        lines = TABLE.read_text(encoding="utf-8").splitlines()
        self._replies = dict(line.rpartition("\t")[::2] for line in lines)
        self.settings: dict[str, Any] = self.describe("settings")

    def describe(self, *request: str) -> Any:
        return json.loads(self._replies["\t".join(request)])


def standard_compiler(folder: Path, declarations: str = "") -> CompilerProcess:
    """The compiler with the settings that the table stands for, in an empty folder."""
    settings = {
        "folder": str(folder),
        "options": OPTIONS,
        "file": str(folder / "program.ts"),
        "ambient": f"{CONSOLE}\n{declarations}",
    }
    return CompilerProcess(find_typescript(Path.cwd()), settings, seconds=600)


def table_text() -> str:
    """Everything that can be reached from the global names."""
    with tempfile.TemporaryDirectory() as folder:
        compiler = standard_compiler(Path(folder))
        replies: dict[tuple[str, ...], Any] = {("settings",): compiler.settings}
        requests: list[tuple[str, ...]] = [("names", "globalThis")]
        for request in requests:
            if request not in replies:
                replies[request] = compiler.describe(*request)
                requests += _follow_ups(request, replies[request])
        compiler.close()
    return "".join(
        "\t".join([*request, json.dumps(reply, separators=(",", ":"))]) + "\n"
        for request, reply in sorted(replies.items())
    )


def _follow_ups(request: tuple[str, ...], reply: Any) -> Iterator[tuple[str, ...]]:
    match request:
        case "names", namespace:
            yield from (("meanings", namespace, name) for name in reply)
        case "meanings", *_:
            yield from [("names", reply["namespace"])] if "namespace" in reply else ()
            yield from [("heading", reply["type"])] if "type" in reply else ()
        case "heading", identifier:
            yield "declaration", identifier
        case "declaration", identifier if reply["body"][0] == "object":
            put_off = [
                member for member in reply["body"][1].get("members", ()) if "type" not in member
            ]
            yield from (("member", identifier, member["name"]) for member in put_off)
    parts = [reply]
    for part in parts:
        match part:
            case ["named", str(identifier), *arguments]:
                yield "heading", identifier
                parts += arguments
            case list():
                parts += part
            case dict():
                parts += part.values()


if __name__ == "__main__":
    TABLE.write_text(table_text(), encoding="utf-8", newline="\n")
