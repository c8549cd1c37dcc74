import re

import pytest

from chopchop import ChopChopError
from chopchop.formats import open_gbnf, open_schema

JSON = '{\n  "enum": ["é", "no", "2024-01-01", 1000, 10]\n}\n'
YAML = "# answers\nenum:\n  - é\n  - no\n  - 2024-01-01\n  - 1e3\n  - 010\n"
GBNF = '# a greeting\nroot ::= "é" (\n  "a" |\n  "b"\n)\n'
SAVINGS = [("utf-8", "\n"), ("utf-8-sig", "\r\n")]


@pytest.mark.parametrize(("encoding", "newline"), SAVINGS)
@pytest.mark.parametrize(
    ("name", "text"), [("s.json", JSON), ("s.yaml", YAML), ("s.txt", JSON), ("s", YAML)]
)
def test_a_schema_reads_the_same_however_it_was_saved(tmp_path, name, text, encoding, newline):
    (tmp_path / name).write_text(text, encoding, newline=newline)
    assert open_schema(tmp_path / name).schema == {"enum": ["é", "no", "2024-01-01", 1000, 10]}


@pytest.mark.parametrize(("encoding", "newline"), SAVINGS)
def test_a_grammar_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "g.gbnf").write_text(GBNF, encoding, newline=newline)
    assert open_gbnf(tmp_path / "g.gbnf").accepts("éb")


@pytest.mark.parametrize(
    ("read", "name", "text", "message"),
    [
        (open_schema, "s.json", '{\n  "type": "string"\n  "a": 1}', "s.json: line 3, column 3"),
        (open_schema, "s.yaml", "type: string\nenum: [a\nb: 1", "s.yaml: line 3, column 2"),
        (open_schema, "s.json", '{"type": "text"}', "s.json: type at #/type"),
        (open_schema, "s.json", " \n", "s.json: the file is empty"),
        (open_schema, "s.yaml", "just words", "a schema is an object or a boolean"),
        (open_gbnf, "g.gbnf", "root ::=\n  (", "g.gbnf: line 2, column 3"),
    ],
)
def test_a_broken_file_gets_its_line_and_column(tmp_path, read, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(ChopChopError, match=re.escape(message)):
        read(tmp_path / name)


def test_yaml_has_the_integers_of_version_1_2(tmp_path):
    (file := tmp_path / "modes.yaml").write_text("enum: [0x1F, 0o17, 017]")
    assert open_schema(file).schema == {"enum": [31, 15, 17]}
