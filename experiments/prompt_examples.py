"""The examples that a task's own prompt shows, which a search may run to choose a candidate."""

import re

_EXAMPLE = re.compile(r"^\s*>>> *(\S.*)\n[ \t]*(?!>>>|\"\"\"|''')(\S.*)", re.MULTILINE)


def examples_in(description: str) -> list[tuple[str, str]]:
    """Each expression after `>>>`, with the value on the line below it.

    >>> examples_in("Doubles a number.\\n>>> double(2)\\n4")
    [('double(2)', '4')]
    """
    return [(call.strip(), value.strip()) for call, value in _EXAMPLE.findall(description)]
