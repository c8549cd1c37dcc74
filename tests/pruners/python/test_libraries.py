"""The options, and how libraries are found and read."""

import pickle
import runpy
import sys
import venv
from pathlib import Path

import pytest

from chopchop import ChopChopError
from chopchop.pruners.python import valid_program
from chopchop.pruners.python.recipe import RECIPE

FILES = {
    "shop/__init__.py": "raise SystemExit('imported')\nfrom .carts import *\nfrom . import prices",
    "shop/carts.py": """
from typing import TYPE_CHECKING, Generic, TypeVar
if TYPE_CHECKING:
    from shop.prices import Price
__all__ = ["Cart", "Box"]
T = TypeVar("T")
class Box(Generic[T]):
    def first(self) -> T: ...
class Cart:
    def __init__(self, owner: str, size=3):
        self.owner = owner
        self.coupon = None
    @property
    def total(self) -> "Price": ...
    def boxed(self) -> "Box[Cart]": ...
def hidden(): ...
""",
    "shop/prices.py": "\ufeffclass Price:\r\n    cents: int\r\n",
    "stubbed.py": "def f(*args, **kwargs): ...\ndef _private(): ...",
    "stubbed.pyi": "def f(size: int) -> str: ...",
    "plain/__init__.py": "def f(*args): ...",
    "plain-stubs/__init__.pyi": "def f() -> str: ...",
    "table.py": "class Column: ...\nclass Table:\n    def __getattr__(self, name) -> Column: ...",
    "dynamic.py": "def __getattr__(name): ...",
    "broken.py": "def (",
    "circle.py": "from circle import A as B\nclass A(B): ...\nx = y\ny = x",
    "spaced/inner.py": "size = 1",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def test_a_package_is_read_and_never_imported(folder):
    own = valid_program(source=folder)
    for good, bad in [
        ("shop.Cart('a').owner.upper()", "shop.Cart('a').owner.real"),
        ("shop.Cart('a').coupon.anything", "shop.Cart('a').voucher"),
        ("shop.Cart('a', size=1).total.cents.real", "shop.Cart('a').total.euros"),
        ("shop.Cart('a').boxed().first().owner", "shop.Cart('a').boxed().first().name"),
        ("shop.Cart(owner='a')", "shop.Cart(1)"),
        ("shop.carts.hidden()", "shop.hidden()"),
        ("from shop.carts import Cart", "from shop.carts import Price"),
        ("import stubbed; stubbed.f(1).upper(); stubbed._private()", "import stubbed; stubbed.f()"),
        ("import plain; plain.f().upper()", "import plain; plain.f(1)"),
        ("import table; table.Table().price", "import table; table.Table().append(1)"),
        ("import dynamic, broken; dynamic.a; broken.b", "import dynamic.a"),
        ("import circle; circle.A().a; circle.x.b", "import circle; circle.z"),
        ("from spaced.inner import size", "from spaced import size"),
    ]:
        assert own.accepts(f"import shop\n{good}\n"), good
        assert not own.accepts(f"import shop\n{bad}\n"), bad
    assert "shop" not in sys.modules and not valid_program().realizable("import shop\n")
    assert pickle.loads(pickle.dumps(own)).accepts("import shop\n")


def test_a_package_can_be_named_itself_and_be_the_home_of_the_program(folder):
    inner = valid_program(source=folder / "shop", package="shop")
    assert inner.accepts("from .carts import Cart\nfrom . import prices\n")
    assert not inner.realizable("from .cat") and not inner.realizable("from ..")


def test_a_new_constraint_sees_a_changed_file(tmp_path):
    for name in ("old", "newer"):
        (tmp_path / "mine.py").write_text(f"{name} = 1")
        assert valid_program(source=tmp_path).accepts(f"from mine import {name}\n")


def test_only_the_allowed_modules_are_imported(folder):
    few = valid_program(modules=["math", "os.path"], source=folder)
    assert few.accepts(
        "import math, os.path, shop\nfrom os import path\nfrom os.path import join\n"
    )
    for text in ["import sys", "import os\n", "from os import system", "__import__('sys')"]:
        assert not few.realizable(text), text
    assert not few.realizable("try:\n  import sys")
    assert "not among those that are allowed" in few.explain("import sys\n").reason


def test_another_environment_has_its_own_libraries(tmp_path):
    venv.create(tmp_path, symlinks=sys.platform != "win32")
    (next(tmp_path.rglob("site-packages")) / "theirs.py").write_text("size = 1")
    other = valid_program(environment=tmp_path)
    assert other.accepts("import json, theirs\ntheirs.size\n")
    assert not other.realizable("import numpy\n")


@pytest.mark.parametrize(
    "defines",
    [
        "def area(r: float, /, *, unit: str = '') -> float:",
        "area(r: float, /, *, unit='') -> float",
    ],
)
def test_the_required_function_must_be_defined_with_its_parameters(defines):
    area = valid_program(defines=defines)
    assert area.accepts("def area(r, /, *, unit='m'):\n    return r\n")
    assert area.accepts(area.complete("x = 1\n")) and not area.accepts("x = 1\n")
    for text in [
        "def area(radius",
        "def area(r, /, *, unit)",
        "def area(r: str,",
        "def area(r, /, *, unit=''): return r.upper",
        "def area(r, /, *, unit=''): return 'a'\n",
        "def area(r, /, *, unit=''): return r\narea = 1",
    ]:
        assert not area.realizable(text), text
    assert not area.accepts("if 0:\n  def area(r, /, *, unit=''): return r\n")


def test_a_required_name_takes_any_parameters():
    main = valid_program(defines="main")
    assert main.accepts("def main(a, b): pass\n") and main.complete().startswith("def main(")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"modules": "math"}, "a list of names"),
        ({"modules": ["no such"]}, "not the name of a module"),
        ({"modules": ["no_such_module"]}, "no module no_such_module"),
        ({"source": "no/such/folder"}, "is not a folder"),
        ({"environment": "no/such/folder"}, "no Python interpreter"),
        ({"defines": "x = 1"}, "defines must be"),
        ({"defines": "def f(a, a)"}, "defines must be"),
        ({"defines": 1}, "in a string"),
    ],
)
def test_a_wrong_option_is_named(options, cause):
    with pytest.raises(ChopChopError, match=cause):
        valid_program(**options)


def test_a_request_cannot_name_a_path():
    assert not RECIPE.from_json({"modules": ["math"]}).realizable("import os")
    assert "def f(n)" in RECIPE.prompt("Write it.", defines="def f(n)")
    for name in ("source", "environment"):
        with pytest.raises(ChopChopError, match="cannot be set by a request"):
            RECIPE.from_json({name: "."})


def test_the_example_refuses_what_its_package_lacks():
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples/python_package.py"))
    constraint, start = example["constraint"], example["START"]
    assert constraint.accepts(
        start + "list_crates():\n        total += crate.kilos\n    return total\n"
    )
    assert not constraint.realizable(start + "get") and not constraint.realizable(
        start + "list_crates(l"
    )
