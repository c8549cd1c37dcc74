import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_tutorial_builds_the_example_and_it_is_under_200_lines():
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    grammar, code = ((ROOT / f"examples/quill.{end}").read_text() for end in ("lark", "py"))
    definitions = re.split(r"\n\n\n", code)[1:]
    assert len(definitions) > 5
    assert [part for part in (grammar, *definitions) if part.strip() not in page] == []
    lines = (grammar + code).count("\n")
    assert lines < 200 and f"{lines} lines" in page
