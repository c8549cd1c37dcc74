from chopchop.pruners.typescript.compiler.standard import TABLE, table_text
from chopchop.pruners.typescript.library import standard_library
from chopchop.pruners.typescript.types import Declaration, Named


def test_the_table_is_what_the_script_gives(node):
    assert table_text().splitlines() == TABLE.read_text(encoding="utf-8").splitlines()


def test_all_of_the_table_becomes_types_without_node(monkeypatch):
    monkeypatch.setenv("PATH", "")
    symbols = standard_library().globals.values()
    parts = [part for symbol in symbols for part in (symbol.value, symbol.type) if part]
    seen = set(parts)
    for part in parts:
        if isinstance(part, Declaration):
            definition = part.load()
            inner = {definition.body, *definition.bases}
        else:
            inner = {*part.parts(), *([part.declaration] if isinstance(part, Named) else [])}
        parts += inner - seen
        seen |= inner
    names = {part.name for part in parts if isinstance(part, Declaration)}
    assert {"Promise", "NumberFormatOptions", "typeof flatMap", "typeof findLast"} - names == {
        "typeof findLast"  # This one came with es2023.
    }
