import pytest

from chopchop import ChopChopError
from chopchop.files import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_utf_8_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "file").write_text("é\n上\n", encoding, newline=newline)
    assert read_text(tmp_path / "file") == "é\n上\n"


@pytest.mark.parametrize("text", ["a", "start: 1\n", "上é\n"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le"])
def test_utf_16_and_utf_32_are_never_misread(tmp_path, text, encoding):
    (tmp_path / "file").write_text(text, encoding)
    with pytest.raises(ChopChopError, match=r"file, line \d: this is not UTF-8.*Save it as UTF-8"):
        read_text(tmp_path / "file")


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_the_error_gives_the_line_of_the_first_wrong_byte(tmp_path, mark):
    (tmp_path / "file").write_bytes(mark + "a\nb\né".encode("cp1252"))
    with pytest.raises(ChopChopError, match="line 3: "):
        read_text(tmp_path / "file")
