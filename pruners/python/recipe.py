"""`chopchop generate python`: the flags, and the words for the model."""

from typing import Any

from chopchop import Constraint, Option, Recipe


def _build(mypy: bool = False, **options: Any) -> Constraint:
    from .constraint import valid_program
    from .judges import Mypy

    constraint = valid_program(**options)
    if not mypy:
        return constraint
    return constraint.checked_by(
        Mypy(environment=options.get("environment"), source=options.get("source"))
    )


def _prompt(
    request: str, /, modules: list[str] | None = None, defines: str | None = None, **_: object
) -> str:
    parts = [request]
    if modules:
        parts.append(f"You may import these modules: {', '.join(modules)}.")
    if defines:
        parts.append(f"Define this function:\n{defines.strip()}")
    return "\n\n".join([*parts, "Answer in Python."])


RECIPE = Recipe(
    "Python that compiles, and uses only what exists",
    _build,
    options=(
        Option(
            "modules", "the modules that may be imported (default: all)", kind="words", served=True
        ),
        Option("source", "a folder of your own modules", served=False),
        Option("environment", "the Python, or the venv, whose libraries count", served=False),
        Option("defines", 'a function that it must define: "def f(n: int) -> int"', served=True),
        Option("package", "the package in which relative imports start", served=True),
        Option("mypy", "mypy must report no error, too", kind="switch", served=False),
    ),
    prompt=_prompt,
    fence="python",
)
