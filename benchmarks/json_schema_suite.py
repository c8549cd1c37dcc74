"""The JSON Schema Test Suite, draft 2020-12: `python -m benchmarks.json_schema_suite`.

It reads the folder `json_schema_suite` in `CHOPCHOP_DATA`.
"""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from chopchop import ChopChopError, Constraint

_LEFT_OUT = ("format.json", "refRemote.json")


def required_files(data: Path) -> list[Path]:
    files = (data / "json_schema_suite" / "draft2020-12").glob("*.json")
    return sorted(file for file in files if file.name not in _LEFT_OUT)


def format_files(data: Path) -> list[Path]:
    return sorted((data / "json_schema_suite/draft2020-12/optional/format").glob("*.json"))


def outcomes(files: Iterable[Path]) -> Iterator[tuple[str, str]]:
    """For each test, how it came out, and its name."""
    for file in files:
        for group in json.loads(file.read_text(encoding="utf-8")):
            try:
                constraint = Constraint.from_json_schema(group["schema"], ordered=False)
            except ChopChopError as error:
                constraint, refusal = None, "no value" if "no value" in str(error) else "refused"
            for test in group["tests"]:
                name = f"{file.stem}: {group['description']}: {test['description']}"
                if constraint is None:
                    yield (
                        ("valid refused" if refusal == "no value" and test["valid"] else refusal),
                        name,
                    )
                elif constraint.accepts(json.dumps(test["data"])) == test["valid"]:
                    yield "right", name
                else:
                    yield ("valid refused" if test["valid"] else "invalid accepted"), name


def main() -> None:
    data = Path(os.environ["CHOPCHOP_DATA"])
    for title, files in (("required", required_files(data)), ("formats", format_files(data))):
        results = list(outcomes(files))
        print(f"{title}: {len(results)} tests, {dict(Counter(kind for kind, _ in results))}")
        for kind, name in results:
            if kind in ("valid refused", "invalid accepted"):
                print(f"    {kind}: {name}")


if __name__ == "__main__":
    main()
