"""The vocabulary's index on disk."""

import pytest

from chopchop import Constraint, Vocabulary
from chopchop.constraint import stored

TOKENS = [str(number).encode() for number in range(12_000)] + [b"7", None]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CHOPCHOP_CACHE", str(tmp_path / "new"))
    return tmp_path / "new"


def assert_masks_are_right(tokens=TOKENS):
    mask = Constraint.from_regex("[17]{1,3}").matcher(Vocabulary(tokens, [])).mask()
    assert mask.tolist() == [bool(t and len(t) <= 3 and not t.strip(b"17")) for t in tokens]


def test_a_stored_index_is_not_built_again(folder, monkeypatch):
    assert_masks_are_right()
    monkeypatch.delattr(stored, "table_of")
    assert_masks_are_right()
    [path] = folder.iterdir()
    assert path.read_bytes().startswith(b"chopchop index 1\n")


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:-4],
        lambda content: content[:500] + bytes([content[500] ^ 1]) + content[501:],
        lambda content: content.replace(b"index 1", b"index 2"),
    ],
)
def test_a_damaged_index_is_built_again(folder, damage):
    assert_masks_are_right()
    [path] = folder.iterdir()
    path.write_bytes(damage(content := path.read_bytes()))
    assert_masks_are_right()
    assert path.read_bytes() == content


def test_the_index_of_other_tokens_is_not_taken(folder):
    assert_masks_are_right()
    assert_masks_are_right(TOKENS[::-1])
    one, other = folder.iterdir()
    contents = one.read_bytes(), other.read_bytes()
    one.write_bytes(contents[1])
    other.write_bytes(contents[0])
    assert_masks_are_right()
    assert_masks_are_right(TOKENS[::-1])


def test_no_folder_is_needed(folder, monkeypatch):
    folder.write_text("a file is in the way")
    assert_masks_are_right()
    monkeypatch.chdir(folder.parent)
    monkeypatch.setenv("CHOPCHOP_CACHE", "")
    assert_masks_are_right()
    assert list(folder.parent.iterdir()) == [folder]
