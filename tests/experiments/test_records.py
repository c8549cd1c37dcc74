import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chopchop.errors import ChopChopError
from chopchop.experiments.records import Key, Record, RecordFile, read_records


def record(task, **fields):
    config = {"kind": "typescript", "constraint": "semantic"}
    return Record(key=Key("b", "ours", "m", "semantic", 0.5, 0, task), config=config, **fields)


@settings(max_examples=40)
@given(st.lists(st.text(), min_size=1, max_size=3), st.data(), st.sampled_from([b"", b"\0\0"]))
def test_a_file_cut_anywhere_keeps_exactly_its_whole_records(tmp_path_factory, texts, data, fill):
    records = [record(str(n), text=text, tries={1: 2, 11: 1}) for n, text in enumerate(texts)]
    whole = b"".join(each.line() for each in records)
    cut = whole[: data.draw(st.integers(0, len(whole)))]
    path = tmp_path_factory.mktemp("records") / "records.jsonl"
    path.write_bytes(cut + fill)
    with RecordFile(path) as file:
        assert cut.count(b"\n") <= len(file.records) <= cut.count(b"\n") + 1
        for each in records:
            file.append(each)
    assert path.read_bytes() == whole
    assert read_records(path) == records


@pytest.mark.parametrize("encoding", ["utf-8-sig"])
def test_a_file_that_windows_saved_is_read_and_added_to(tmp_path, encoding):
    path = tmp_path / "records.jsonl"
    path.write_text(record("a").line().decode(), encoding, newline="\r\n")
    with RecordFile(path) as file:
        file.append(record("b"))
    assert read_records(path) == [record("a"), record("b")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"my notes", "line 1: this is no record"),
        (b'{"id": 1}', "it lacks 'version'"),
        (record("a", success="false").line(), "`success` cannot be 'false'"),
        (record("a", seconds=float("nan")).line(), "`seconds` cannot be nan"),
        (b'{"version":2}\n', "a record of version 2"),
        (record("a").line()[:50] + b"\n" + record("b").line(), "line 1: this is no record"),
        (record("a").line() + record("a", success=True).line(), "line 2: this run already has"),
    ],
)
def test_another_kind_of_file_is_refused_and_left_alone(tmp_path, content, message):
    path = tmp_path / "records.jsonl"
    path.write_bytes(content)
    with pytest.raises(ChopChopError, match=message):
        RecordFile(path)
    assert path.read_bytes() == content


def test_a_file_given_twice_counts_once(tmp_path):
    path = tmp_path / "records.jsonl"
    path.write_bytes(record("a").line())
    assert read_records(path, path) == [record("a")]
