"""The constraint of a type against Pydantic's own verdicts."""

import base64
import dataclasses
import datetime as dt
import ipaddress
import random
import re
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Hashable
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Generic, Literal, TypeVar

import pydantic as p
import pytest
from pydantic import Field
from pydantic.alias_generators import to_camel
from pydantic_core import core_schema

from chopchop import ChopChopError, Limits
from chopchop.formats import constraint_for
from tests.formats.marks import assert_refused_at_mark
from tests.formats.types import random_types
from tests.formats.types.random_types import Branch, Cat, Floor, check_against_pydantic, same

T = TypeVar("T")
NOON = dt.datetime(2025, 6, 3, 12, tzinfo=dt.UTC)


def field(hint, **checks):
    return Annotated[hint, Field(**checks)]


def configured(hint, **config):
    namespace = {"model_config": p.ConfigDict(**config), "__annotations__": {"root": hint}}
    return type("Configured", (p.RootModel,), namespace)


@pytest.mark.parametrize("seed", range(12))
def test_generated_models_take_every_dump_and_every_walk_validates(seed):
    random_types.check_model(seed)


@pytest.mark.parametrize("make", random_types.MAKERS)
def test_random_checks_on_each_type(make):
    rng = random.Random(0)
    check_against_pydantic(*random_types.inhabited(rng, make), rng)


@pytest.mark.parametrize(("hint", "values"), random_types.FIXED)
def test_special_types(hint, values):
    assert random_types.valid(hint, values)
    check_against_pydantic(hint, values, random.Random(0), count=2)


@pytest.mark.parametrize(
    ("hint", "marked"),
    [
        (field(Decimal, gt=0, le=500), '"50‸1"'),
        (field(Decimal, max_digits=4, decimal_places=2), '"12‸3"'),
        (field(Decimal, max_digits=4, decimal_places=2), "12.34‸5"),
        (field(Fraction, ge=1), '"3/‸4"'),
        (field(dt.date, ge=dt.date(2025, 1, 1)), '"20‸19-04-01"'),
        (field(dt.datetime, gt=NOON), '"2025-06-03T13:00:00+0‸1:00"'),
        (field(dt.time, lt=dt.time(9, 30)), '"09:‸30"'),
        (field(dt.timedelta, le=dt.timedelta(hours=1)), '"PT61‸M"'),
        (p.AwareDatetime, '"2025-06-03T09:30:00‸"'),
        (p.NaiveDatetime, '"2025-06-03T09:30:00‸Z"'),
        (p.PastDate, '"‸3000-01-01"'),
        (p.HttpUrl, '"http://[2001:db8::1]:6553‸6"'),
        (p.HttpUrl, '"http://192.0.2.256‸/"'),
        (p.EmailStr, '"ada@example.invalid‸"'),
        (ipaddress.IPv4Network, '"192.0.2.128/2‸4"'),
        (p.UUID4, '"00000000-0000-‸1000-8000-000000000000"'),
        (p.Base64Str, '"‸/w=="'),
        (field(bytes, max_length=3), '"é‸é"'),
        (p.Json[list[int]], '"[1,‸]"'),
        (dict[Floor, int], '{"‸7":1}'),
        (dict[p.PositiveInt, int], '{"‸0":1}'),
        (set[Hashable], "[‸[]]"),
        (field(int | float, ge=1, le=5), "5.‸1"),
        (Annotated[int | None, p.BeforeValidator(same), Field(ge=1)], "‸null"),
        (Annotated[str, p.AfterValidator(same), Field(pattern="^a", max_length=2)], '"ab‸c"'),
        (p.constr(strip_whitespace=True, min_length=2), '"a ‸"'),
        (field(Cat | Branch, discriminator="kind"), "{‸}"),
        (configured(list[str], str_max_length=2), '["ab‸c"]'),
        (configured(float, allow_inf_nan=False), "1e40‸0"),
        (configured(dt.datetime, strict=True), '"2025-06-03‸"'),
    ],
)
def test_what_pydantic_refuses_is_refused_while_it_is_written(hint, marked):
    with pytest.raises((p.ValidationError, TypeError)):
        p.TypeAdapter(hint).validate_json(marked.replace("‸", ""))
    assert_refused_at_mark(constraint_for(hint), marked)


class Page(p.BaseModel, Generic[T], extra="allow"):
    __pydantic_extra__: dict[str, p.PositiveInt]
    items: list[T]
    hook: Callable[[], None] = print


class Aliased(p.BaseModel):
    name: str = Field(validation_alias=p.AliasChoices("n", "name"))
    first: int = Field(validation_alias=p.AliasPath("pair", 0))
    city: str = Field("", validation_alias=p.AliasPath("home", "city"))


@dataclasses.dataclass
class Square:
    side: int
    area: int = dataclasses.field(default=0, init=False)


class Code(str):
    """A type that only its author's schema describes."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source, handler):
        def checked(value):
            if not (isinstance(value, str) and re.fullmatch("[A-Z]{2}", value)):
                raise ValueError("no code")
            return value

        return core_schema.no_info_plain_validator_function(checked)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema, handler):
        return {"type": "string", "pattern": "^[A-Z]{2}$"}


Day = Annotated[
    dt.date,
    p.BeforeValidator(lambda text: dt.datetime.strptime(text, "%d/%m/%Y").date()),
    p.PlainSerializer(lambda day: f"{day:%d/%m/%Y}", return_type=str),
]
Wide = p.create_model(
    "Wide",
    __config__=p.ConfigDict(alias_generator=to_camel, populate_by_name=True),
    **{f"field_{index}": (int, ...) for index in range(30)},
)


@pytest.mark.parametrize(
    ("hint", "texts"),
    [
        (Page[bool], ['{"items":[true],"n":1}', '{"items":[],"n":0}', '{"items":[],"hook":1}']),
        (Aliased, ['{"n":"","pair":[1]}', '{"name":"","pair":[1],"home":{"city":""}}',
                   '{"n":"","pair":[]}', '{"n":"","pair":[1],"home":{"city":1}}']),
        (Square, ['{"side":2,"area":0}', '{"side":2}', "{}"]),
        (Code, ['"SE"', '"se"', "1"]),
        (Day, ['"03/06/2025"']),
        (field(int | float, multiple_of=3), ["6.0", "3e16", "7.679068934280395735790e20"]),
        (Annotated[p.PositiveInt, p.BeforeValidator(same), p.PlainSerializer(same, int)],
         ["1", "0"]),
        (Wide, ["{%s}" % ",".join(f'"field{gap}{i}":0' for i in range(30)) for gap in ("", "_")]),  # noqa: UP031
        (dt.datetime, ['"2025-06-03 09:30"', '"2025-06-03"', '"2025-02-30T09:30:00"']),
        (field(dt.timedelta, ge=dt.timedelta(hours=1)), ['"PT90M"', '"PT59M"', '"P1W"']),
        (Counter[Literal["a"]], ['{"a":1}', '{"b":1}']),
        (OrderedDict[dt.date, bool], ['{"2025-06-03":true}', '{"x":true}']),
        (defaultdict[int, list[int]], ['{"1":[]}', '{"1.5":[]}']),
        (dict[tuple[int, int], int], ["{}", '{"1,2":0}']),
        (p.JsonValue, ['{"a":[1,null]}']),
        (p.Secret[p.PositiveInt], ["1", "0"]),
        (field(Decimal, allow_inf_nan=True), ['"NaN"', '"-Infinity"', '"x"']),
        (configured(bytes, val_json_bytes="hex"), ['"ff00"', '"f"']),
        (configured(bytes, val_json_bytes="base64"), ['"Pz8-"', '"Pz8+"', '"P"']),
        (configured(float, ser_json_inf_nan="strings"), ['"Infinity"', '"x"']),
        (configured(field(dt.timedelta, gt=dt.timedelta()), ser_json_timedelta="float"),
         ["1.5", "0.0"]),
        (configured(field(str, pattern="^(?!a)"), regex_engine="python-re"), ['"b"', '"a"']),
    ],
)  # fmt: skip
def test_verdicts_are_pydantics(hint, texts):
    constraint, adapter = constraint_for(hint).without_judges(), p.TypeAdapter(hint)
    for text in texts:
        try:
            adapter.validate_json(text)
        except p.ValidationError:
            assert not constraint.accepts(text), text
        else:
            assert constraint.accepts(text), text


def test_a_dataclass_is_taken_in_the_order_of_its_dump():
    @dataclasses.dataclass
    class Late:
        first: int = dataclasses.field(kw_only=True)
        second: int

    check_against_pydantic(Late, [Late(2, first=1)], random.Random(0))


def test_a_pattern_that_no_automaton_can_check_is_named():
    with pytest.raises(ChopChopError, match=r"the pattern /\(a\)\\1/ uses a backreference"):
        constraint_for(field(str, pattern=re.compile(r"(a)\1")))


@pytest.mark.parametrize("hint", [bytes, p.Base64Bytes, p.Base64Str])
def test_a_large_count_of_bytes_is_exact_and_costs_no_search(hint):
    constraint = constraint_for(field(hint, min_length=3_000, max_length=3_002)).without_judges()
    for size in range(2_999, 3_004):
        data = b"a" * size if hint is bytes else base64.b64encode(b"a" * size)
        assert constraint.accepts(b'"%s"' % data) == (3_000 <= size <= 3_002)
    assert constraint.caches.current(hinting=False).size < 2_000


def test_the_unicode_classes_of_a_type_count_in_one_limit():
    hint = tuple[tuple(field(str, pattern=rf"[\d{digit}]") for digit in range(3))]
    with pytest.raises(ChopChopError, match="grammar_size"):
        constraint_for(hint, limits=Limits(grammar_size=1_000))
