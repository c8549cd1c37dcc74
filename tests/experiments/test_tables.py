"""A cell stays one cell in every format."""

import csv
import io
import re

from hypothesis import example, given, settings
from hypothesis import strategies as st

from chopchop.experiments.tables import Table


@settings(max_examples=60)
@given(st.text('a=1,"|&\\ \t\r\n\x0b\x0c\x1b\x85\u2028'))
@example("a\r=1+1")
def test_a_cell_stays_one_cell(cell):
    table = Table("t", "c", ["model", "value"], [[cell, "1"]], 1)
    _, row = csv.reader(io.StringIO(table.csv(), newline=""))
    assert row in ([cell, "1"], [f"'{cell}", "1"])
    assert not row[0].lstrip().startswith("=")

    harmless = Table("t", "c", ["model", "value"], [["a", "1"]], 1)
    for form, border in ((Table.plain, "\x1b"), (Table.markdown, "|"), (Table.latex, "&")):
        written, expected = (re.sub(r"\\.", "", form(each)) for each in (table, harmless))
        assert len(written.splitlines()) == len(expected.splitlines())
        assert written.count(border) == expected.count(border)
