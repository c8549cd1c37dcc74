"""What the compiler says of a project, as the rules' types."""

import pytest

from chopchop.pruners.typescript import types
from chopchop.pruners.typescript.project import TypeScriptProject
from chopchop.pruners.typescript.types import NUMBER, STRING, UNDEFINED, Array, Named, either
from tests.pruners.typescript.shop import write_shop


@pytest.fixture(scope="module")
def library(node, tmp_path_factory):
    project = TypeScriptProject(write_shop(tmp_path_factory.mktemp("shop")), "src/cart.ts")
    yield project.library
    project.close()


def test_globals_are_those_of_the_project_without_the_file_itself(library):
    assert library.globals["SHOP_NAME"].value is STRING
    assert library.globals["Array"].type.is_standard
    assert not {"onlyOnDisk", "Proxy", "console"} & set(library.globals)
    assert {"strictNullChecks", "noImplicitAny"} <= library.options


def test_a_class_has_its_own_members_with_their_modifiers(library):
    purse = library.module("coins").namespace["Purse"]
    (parameter,), body, *_ = purse.type.load()
    members = dict(body.fields)
    assert (members["secret"].access, members["secret"].owner) == ("private", purse.type)
    assert members["total"][:3] == (NUMBER, False, True)
    [add] = members["add"].type.declaration.load().body.calls
    assert (add.parameters, add.returns, parameter.default) == ((parameter,), types.THIS, NUMBER)
    assert purse.value.declaration.load().body.origin == "class"


def test_overloads_come_in_the_order_in_which_a_call_tries_them(library):
    calls = library.module("coins").namespace["format"].value.calls
    assert [signature.returns for signature in calls] == [types.NULL, STRING]


def test_a_recursive_alias_refers_to_itself(library):
    json = library.module("coins").namespace["Json"].type
    assert Array(Named(json)) in json.load().body.members


def test_a_declaration_is_the_same_by_whatever_specifier_it_is_imported(library):
    price = library.module("./prices").namespace["Price"].type
    assert library.module("@/prices").namespace["Price"].type is price
    assert dict(price.load().body.fields)["label"][:2] == (either(STRING, UNDEFINED), True)


def test_each_kind_of_module(library):
    assert set(library.module("legacy").namespace) >= {"default", "version", "Handle"}
    assert "default" not in library.module("./prices").namespace
    assert library.module("untyped")[:3] == (types.UNMODELED, None, None)
    assert library.module("missing") is None
    assert {"./prices", "coins", "legacy"} <= set(library.likely_exports())
    assert "cheapest" in library.likely_exports()["./prices"]
