"""`chopchop generate typescript`: the flags, and the words for the model."""

from chopchop import Constraint, Option, Recipe


def _build(
    declarations: str = "",
    defines: str | None = None,
    declare_first: bool = False,
    project: str | None = None,
    file: str | None = None,
) -> Constraint:
    from .constraint import well_typed

    file = None if project is None else file
    return well_typed(
        declarations, defines, project=project, file=file, forward_calls=not declare_first
    )


def _prompt(
    request: str, /, declarations: str = "", defines: str | None = None, **_: object
) -> str:
    parts = [request]
    if declarations.strip():
        parts.append(f"These are declared already, and may be used:\n{declarations.strip()}")
    if defines:
        parts.append(f"Define this function, with exactly this signature:\n{defines.strip()}")
    return "\n\n".join([*parts, "Answer in TypeScript."])


RECIPE = Recipe(
    "TypeScript that passes `tsc --strict`",
    _build,
    options=(
        Option(
            "declarations",
            "a .d.ts file: the API that the program may use",
            kind="file",
            served=True,
        ),
        Option(
            "defines",
            'a function that it must define: "function f(n: number): number"',
            served=True,
        ),
        Option(
            "declare_first", "refuse a call to a function that is declared later", kind="switch"
        ),
        Option("project", "a folder or a tsconfig.json: the program is a file of it", served=False),
        Option(
            "file",
            "with --project: which file it is. By default, the one that is checked or filled",
            served=False,
            is_destination=True,
        ),
    ),
    prompt=_prompt,
    fence="typescript",
)
