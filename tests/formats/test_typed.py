import dataclasses
import datetime as dt
import random
from decimal import Decimal
from enum import Enum
from typing import Annotated, Literal, NamedTuple, NotRequired, TypedDict
from uuid import UUID

import pytest
from pydantic import (
    UUID4,
    BaseModel,
    ConfigDict,
    EmailStr,
    Field,
    HttpUrl,
    NaiveDatetime,
    field_validator,
)

from chopchop import ChopChopError
from chopchop.formats import constraint_for
from tests.formats.marks import assert_refused_at_mark
from tests.formats.random_schemas import walk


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


def test_a_validator_refuses_the_finished_value():
    constraint, text = constraint_for(Person), ADA.replace("Ada", "root")
    assert constraint.accepts(text)
    with pytest.raises(ValueError, match="that name is taken"):
        constraint.read_value(text)


@pytest.mark.parametrize("hint", [Person, Assorted, Tree, Household])
def test_witnesses_pass_the_validators_of_built_in_types(hint):
    constraint = constraint_for(hint)
    for prefix in ["", *walk(constraint, random.Random(1), steps=40)][::8]:
        assert isinstance(constraint.read_value(constraint.complete(prefix)), hint)


@pytest.mark.parametrize("hint", [type("Opaque", (), {}), "[a-z]+", ["yes", "no"], print])
def test_what_is_no_type_is_an_error(hint):
    with pytest.raises(ChopChopError):
        constraint_for(hint)
