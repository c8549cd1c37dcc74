"""The script that runs one generated Python program and its tests. It reads them from its input.

It imports nothing from the rest of the package. Its audit hook is a guard against accidents: code
that means harm can get round it, though not round the limits and the filter on sockets.
"""

import json
import os
import sys
from types import ModuleType
from typing import Any

_BARRED = (
    *("os.system", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.kill", "os.startfile"),
    *("os.remove", "os.rename", "os.rmdir", "os.mkdir", "os.link", "os.symlink", "os.truncate"),
    *("os.chmod", "os.chown", "os.utime", "subprocess.", "shutil.", "resource.", "sqlite3.connect"),
)
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND


def _guard(event: str, arguments: tuple[Any, ...]) -> None:
    if event.startswith(_BARRED) or (event == "open" and arguments[2] & _WRITING):
        raise PermissionError(f"a program under test may not use {event}")


def main() -> None:
    request = json.load(sys.stdin)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Each thread's buffer counts against the limit.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    errors = os.dup(2)
    os.dup2(1, 2)
    sys.addaudithook(_guard)
    sys.modules["program"] = module = ModuleType("program")
    try:
        for part in ("code", "tests"):
            exec(compile(request[part], f"<{part}>", "exec"), vars(module))
    except BaseException as error:
        is_memory = isinstance(error, MemoryError)
        os.write(errors, ("MemoryError" if is_memory else type(error).__name__).encode())
        os._exit(1)
    os._exit(request["passed"])


if __name__ == "__main__":
    main()
