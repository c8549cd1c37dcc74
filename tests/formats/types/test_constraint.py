import dataclasses
import datetime as dt
import pickle
import random
import time
from collections.abc import Collection, Iterable
from decimal import Decimal
from enum import Enum
from typing import Annotated, Generic, Literal, NamedTuple, NotRequired, TypedDict, TypeVar
from uuid import UUID

import pytest
from pydantic import (
    UUID4,
    BaseModel,
    ConfigDict,
    EmailStr,
    Field,
    FutureDate,
    HttpUrl,
    Json,
    NaiveDatetime,
    PastDate,
    PastDatetime,
    field_validator,
)

from chopchop import ChopChopError, generate
from chopchop.formats import constraint_for, tool_call
from chopchop.formats.types import times
from tests.decoding.toys import END, ToyModel
from tests.formats.marks import assert_refused_at_mark
from tests.formats.random_schemas import walk
from tests.formats.types.random_types import LETTERS, VOCABULARY


class Colour(Enum):
    RED = "red"
    ONE = 1


@dataclasses.dataclass
class Tree:
    colour: Colour
    children: "list[Tree]"
    weight: float | None = None


class Point(NamedTuple):
    x: int
    y: int = 0


class Movie(TypedDict):
    title: str
    year: NotRequired[Annotated[int, Field(ge=1888)]]


class Address(BaseModel):
    zip: str = Field(pattern=r"^\d{5}$")


class Person(BaseModel):
    name: str = Field(min_length=1, max_length=20)
    age: int = Field(ge=0, lt=150)
    email: EmailStr
    home: Address | None = None

    @field_validator("name")
    @classmethod
    def not_reserved(cls, name):
        assert name != "root", "that name is taken"
        return name


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"


class Assorted(BaseModel):
    model_config = ConfigDict(strict=True)
    pet: Cat | Dog = Field(discriminator="kind", alias="a")
    count: int = Field(gt=0)
    site: HttpUrl
    key: UUID4
    when: NaiveDatetime
    at: dt.time
    span: dt.timedelta
    price: Decimal = Field(gt=0, decimal_places=2)
    scores: dict[int, float] = Field(min_length=1)
    labels: set[Colour] = Field(min_length=2)
    email: EmailStr


@dataclasses.dataclass
class Household:
    owner: Person
    pets: tuple[Cat | Dog, ...]


T = TypeVar("T")


class Corner(Enum):
    ORIGIN = (0, 0)


class Folder(TypedDict, total=False):
    name: Annotated[str, "What it is called."]
    folders: "Iterable[Folder]"


@dataclasses.dataclass
class Shelf(Generic[T]):
    movie: Movie
    extras: Collection[T] = dataclasses.field(default_factory=list)
    below: "Shelf[T] | None" = None


class Bill(BaseModel):
    """What a guest owes."""

    model_config = ConfigDict(strict=True)
    day: dt.date = Field(ge=dt.date(2025, 1, 1), description="When it is due.")
    total: Decimal | str
    tip: float = 0.0
    site: HttpUrl | None = None


ADA = '{"name":"Ada","age":36,"email":"ada@example.org","home":{"zip":"12345"}}'
PERSON = Person(name="Ada", age=36, email="ada@example.org", home=Address(zip="12345"))


@pytest.mark.parametrize(
    ("hint", "text", "value"),
    [
        (Colour, '"red"', Colour.RED),
        (Literal[1, True, "a"], "true", True),
        (Tree, '{"colour":1,"children":[{"colour":"red","children":[],"weight":2}]}',
         Tree(Colour.ONE, [Tree(Colour.RED, [], 2.0)])),
        (Movie, '{"title":"M","year":1931}', {"title": "M", "year": 1931}),
        (Point, '{"x":3}', Point(3, 0)),
        (Person, ADA, PERSON),
        (Household, f'{{"owner":{ADA},"pets":[{{"kind":"dog"}}]}}', Household(PERSON, (Dog(),))),
        (dict[int, set[dt.date]], '{"-1":["2024-02-29"]}', {-1: {dt.date(2024, 2, 29)}}),
        (tuple[float | int, UUID], f'[1,"{UUID(int=1)}"]', (1, UUID(int=1))),
        ({"type": "array"}, "[1]", [1]),
        (Point, "[3,4]", Point(3, 4)),
        (Corner, "[0,0]", Corner.ORIGIN),
        (Literal[Colour.RED], '"red"', Colour.RED),
        (Folder, '{"folders":[{"name":"a"}]}', {"folders": [{"name": "a"}]}),
        (Shelf[Colour], '{"movie":{"title":"M"},"below":{"movie":{"title":"N"},"extras":[1]}}',
         Shelf({"title": "M"}, [], Shelf({"title": "N"}, [Colour.ONE]))),
        (Decimal, "0.12345678901234567890123", Decimal("0.12345678901234567890123")),
        (list[Decimal], '[12.50,"1E+400",1e400,2.0,7]',
         [Decimal(text) for text in ("12.50", "1E+400", "1E+400", "2.0", "7")]),
        (Bill, '{"day":"2025-01-01","total":99999999999999999.90,"tip":1.50}',
         Bill(day=dt.date(2025, 1, 1), total=Decimal("99999999999999999.90"), tip=1.5)),
        (list[float | Decimal], '["1.10", 1.10]', [Decimal("1.10"), 1.1]),
        (tuple[dt.date | str, int | Decimal | None], '["2025-01-01", 3.0]',
         (dt.date(2025, 1, 1), Decimal("3.0"))),
        (list[tuple[Literal[0], float] | tuple[Literal[1], Decimal]], "[[0,1.10],[1,1.10]]",
         [(0, 1.1), (1, Decimal("1.10"))]),
        (dict[str, str | Decimal], '{"a":0.12345678901234567890123}',
         {"a": Decimal("0.12345678901234567890123")}),
        (Json[dict[str, Decimal]], r'"{\"a\": 1.10}"', {"a": Decimal("1.10")}),
    ],
)  # fmt: skip
def test_a_text_becomes_an_instance(hint, text, value):
    constraint = constraint_for(hint)
    assert constraint.accepts(text)
    assert repr(constraint.read_value(text)) == repr(value)


@pytest.mark.parametrize(
    ("hint", "marked"),
    [
        (Person, '{"name":"Ada","age":15‸0'),
        (Person, '{"name":"Ada","age":3‸.0'),
        (Person, '{"name":"Ada","age":36,"email":"ada@example‸"'),
        (Person, '{"name":"Ada","age":36,"email":"a@b.org","‸x'),
        (Movie, '{"title":"M","year":1887‸}'),
        (Tree, '{"colour":"‸blue"'),
    ],
)
def test_bounds_hold_as_the_text_is_written(hint, marked):
    assert_refused_at_mark(constraint_for(hint), marked)


def can_write(constraint, text):
    matcher = constraint.matcher(VOCABULARY)
    for token in map(LETTERS.index, text):
        if not matcher.allows(token):
            return False
        matcher.advance(token)
    return True


@pytest.mark.parametrize(
    ("hint", "dumped", "plain"),
    [
        (Annotated[float, Field(ge=0, le=1)], "5e-7", "0.0000005"),
        (Annotated[float, Field(ge=100)], "1.5e16", "15000000000000000"),
        (Annotated[Decimal, Field(le=1)], '"5E-7"', '"0.0000005"'),
    ],
)
def test_a_model_can_write_a_dump_that_only_its_exponent_puts_in_bounds(hint, dumped, plain):
    def rate(x: hint): ...

    call = '{"name":"rate","arguments":{"x":%s}}'
    for constraint, form in [(constraint_for(hint), "%s"), (tool_call([rate], or_text=True), call)]:
        assert constraint.accepts(form % dumped)
        assert can_write(constraint, form % dumped)
        assert can_write(constraint, form % plain)


@pytest.mark.parametrize(("hint", "text"), [(int, "4"), (float, "5e-7")])
def test_a_model_that_wants_too_much_writes_its_next_choice_that_a_dump_can_start_with(hint, text):
    def wishes(text):
        return {END: 1e-3, "e-7": 1e-6} if text else {"99": 0.6, "5": 0.3, "4": 0.1}

    model = ToyModel(["99", "5", "4", "e-7"], wishes)
    assert generate(model, "", Annotated[hint, Field(le=4)], temperature=0).text == text


def test_the_present_moves_on_under_a_constraint_that_is_kept(monkeypatch):
    now, day = time.time(), 86_400
    monkeypatch.setattr(times, "time", lambda: now - 9 * day)
    past, moments, future = map(constraint_for, (PastDate, PastDatetime, FutureDate))
    lately = f'"{dt.date.fromtimestamp(now - 3 * day)}"'
    assert [can_write(each, lately) for each in (past, moments, future)] == [False, False, True]
    monkeypatch.setattr(times, "time", lambda: now)
    assert [can_write(each, lately) for each in (past, moments, future)] == [True, True, False]
    assert past.accepts(lately) and not future.realizable(lately)
    assert future.read_value(future.complete("")) > dt.date.today()


def test_a_validator_refuses_the_finished_value():
    constraint, text = constraint_for(Person), ADA.replace("Ada", "root")
    assert constraint.without_judges().accepts(text) and not constraint.accepts(text)
    with pytest.raises(ValueError, match="that name is taken"):
        constraint.read_value(text)


@pytest.mark.parametrize("hint", [Person, Assorted, Tree, Household])
def test_witnesses_pass_the_validators_of_built_in_types(hint):
    constraint = constraint_for(hint).without_judges()
    for prefix in ["", *walk(constraint, random.Random(1), steps=40)][::8]:
        assert isinstance(constraint.read_value(constraint.complete(prefix)), hint)


@pytest.mark.parametrize("hint", [type("Opaque", (), {}), "[a-z]+", ["yes", "no"], print])
def test_what_is_no_type_is_an_error(hint):
    with pytest.raises(ChopChopError):
        constraint_for(hint)


def test_a_type_without_a_value_names_the_cause():
    class Job(BaseModel):
        corner: Corner

    with pytest.raises(ChopChopError, match=r"Job.* Pydantic takes no JSON for .*ORIGIN"):
        constraint_for(Job)
    with pytest.raises(ChopChopError, match="its checks contradict each other"):
        constraint_for(Annotated[dt.date, Field(gt=dt.date(2025, 1, 1), lt=dt.date(2025, 1, 2))])


def test_an_undefined_name_is_named():
    with pytest.raises(ChopChopError, match="Missing"):
        constraint_for(dataclasses.make_dataclass("Early", [("later", "Missing")]))


def test_the_model_is_shown_descriptions_and_bounds_and_no_pattern_of_ours():
    shown = constraint_for(Bill).instructions
    for part in ("What a guest owes.", "When it is due.", '"formatMinimum": "2025-01-01"'):
        assert part in shown
    assert "pattern" not in shown
    assert "What it is called." in constraint_for(Folder).instructions


@pytest.mark.parametrize("hint", [Assorted, Shelf[int]])
def test_a_used_constraint_can_be_pickled(hint):
    constraint = constraint_for(hint)
    text = constraint.complete("")
    copy = pickle.loads(pickle.dumps(constraint))
    assert copy.complete("") == text
    assert copy.read_value(text) == constraint.read_value(text)


def test_a_model_of_pydantic_1_is_named():
    with pytest.raises(ChopChopError, match="Old is a model of Pydantic 1"):
        constraint_for(list[pytest.importorskip("pydantic.v1").create_model("Old")])
