"""Random Pydantic models, each with instances to try. Pydantic itself is the oracle."""

import collections
import datetime as dt
import enum
import ipaddress
import pathlib
import random
import re
import uuid
import zoneinfo
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Literal, NamedTuple

import pydantic as p
from pydantic import Field
from pydantic.alias_generators import to_camel

from chopchop import Vocabulary
from chopchop.formats import constraint_for

LETTERS = [*map(chr, range(0x20, 0x7F)), "é", "Ж", "٣", "😀", "\xa0"]
VOCABULARY = Vocabulary([letter.encode() for letter in LETTERS] + [None], [len(LETTERS)])
WORDS = ["", "a", "Ab", " a ", "é", "Malmö", "a\nb", '"q"', "12", "😀😀", "a-b c", "SE"]
ZONES = [None, dt.UTC, *(dt.timezone(dt.timedelta(minutes=m)) for m in (330, -480, 1439, -1))]
NOON = dt.datetime(2024, 2, 29, 12)
SPANS = [dt.timedelta(seconds=s) for s in (0, 1e-6, 0.5, 59, 5400, 86400, 4e7, 5e9)]
SPANS += [-span for span in SPANS[1:]]


class Floor(enum.IntEnum):
    GROUND = 0
    CELLAR = -1


class Size(enum.Enum):
    SMALL = "s"
    HALF = 0.5


class Access(enum.Flag):
    READ = 1
    WRITE = 4


class Pair(NamedTuple):
    x: int
    y: str = ""


class Cat(p.BaseModel):
    kind: Literal["cat"] = Field("cat", alias="Kind")


class Branch(p.BaseModel):
    kind: Literal["branch", "twig"] = Field(alias="Kind")
    parts: "list[Branch]" = Field([], max_length=2)


def same(value):
    return value


def wrapped(rng, hint, **checks):
    """The checks on the type, or after one of its validators."""
    between = [p.BeforeValidator(same), p.AfterValidator(same), None, None]
    return Annotated[hint, rng.choice(between), Field(**checks)]


def bounded(rng, hint, values, key=None, **checks):
    low, high = sorted(rng.sample(values, 2), key=key)
    for names, bound in ((["gt", "ge"], low), (["lt", "le"], high)):
        if rng.random() < 0.7:
            checks[rng.choice(names)] = bound
    return wrapped(rng, hint, **checks)


def integers(rng):
    values = [0, 1, -1, 5, 12, 99, -300, 2**70]
    hint = rng.choice([int, int | float, p.StrictInt])
    return bounded(rng, hint, values, multiple_of=rng.choice([None, None, 3])), values


def floats(rng):
    values = [0.0, -0.0, 1.0, 0.1, 5e-7, -2.5e-9, 1.5e16, 123.25, -7.0, 1e300]
    return bounded(rng, rng.choice([float, p.FiniteFloat]), values), values


def steps(rng):
    return Annotated[float, Field(multiple_of=rng.choice([0.01, 0.25]))], [0.0, 1.25, 19.99, -3e9]


def decimals(rng):
    texts = "0 0.00 -0 1 12.50 0.001 5E-7 1.5E+3 -99.99 100 0.12345678901234567890123 0E-8"
    values = list(map(Decimal, texts.split()))
    sizes = {"max_digits": rng.choice([None, 2, 4]), "decimal_places": rng.choice([None, 0, 2])}
    if rng.random() < 0.5:
        return bounded(rng, Decimal, values), values
    step = rng.choice([None, Decimal("0.25")])
    return Annotated[Decimal, Field(**sizes, multiple_of=step)], values


def fractions(rng):
    values = [Fraction(n, d) for n, d in [(0, 1), (1, 3), (-7, 2), (22, 7), (5, 1), (1, 1000)]]
    return bounded(rng, Fraction, values), values


def dates(rng):
    values = [(NOON + span).date() for span in SPANS]
    return bounded(rng, dt.date, values), values


def datetimes(rng):
    values = [(NOON + span).replace(tzinfo=rng.choice(ZONES)) for span in SPANS * 2]
    hint = rng.choice([dt.datetime, dt.datetime, p.AwareDatetime, p.NaiveDatetime])
    return bounded(rng, hint, values, key=lambda moment: moment.replace(tzinfo=None)), values


def times(rng):
    values = [(NOON + span).time().replace(tzinfo=rng.choice(ZONES)) for span in SPANS * 2]
    return bounded(rng, dt.time, values, key=lambda time: time.replace(tzinfo=None)), values


def durations(rng):
    return bounded(rng, dt.timedelta, SPANS), [*SPANS, dt.timedelta.max, dt.timedelta.min]


def strings(rng):
    pattern = rng.choice([None, r"^\w+$", "[[:upper:]]", r"(?i)^\p{Latin}*$", re.compile(r"\d$")])
    hint = Annotated[str, p.StringConstraints(strip_whitespace=rng.random() < 0.3)]
    sizes = {"min_length": rng.choice([None, 2]), "max_length": rng.choice([None, 5])}
    return wrapped(rng, hint, pattern=pattern, **sizes), WORDS


def binary(rng):
    hint = rng.choice([bytes, p.Base64Bytes, p.Base64UrlBytes, p.Base64Str])
    values = [*WORDS, "YQ==", "w6k=", "Pz8+", "Pz8-", "YWJjZA=="]
    return Annotated[hint, Field(min_length=rng.choice([None, 2]), max_length=4)], values


URLS = """https://example.org http://192.0.2.7:8080/v1 http://[2001:db8::1]/?q=é#x ftp://a.example/
    https://münchen.example/ http://u:p@a_b.example:65535/a|b mailto:ada@example.org file:///a/b
    sqlite:///shop.db postgres://u:p@a.example:1,b.example/d redis://a.example/1""".split()
HOSTS = """192.0.2.7 192.0.2.0/24 192.0.2.7/24 0.0.0.0/0 2001:db8::/32 2001:db8::1/64 ::1
    ::ffff:192.0.2.7 fe80::1%eth0""".split()
EMAILS = ["ada@example.org", "o'neil+x@a-b.example.org", "zoë@münchen.example"]
CLOCKS = [NOON, NOON.replace(year=2400), NOON.replace(year=2400, tzinfo=dt.UTC)]
FIXED = [
    *((hint, URLS) for hint in (p.AnyUrl, p.HttpUrl, p.FileUrl, p.PostgresDsn, p.RedisDsn)),
    (Annotated[p.HttpUrl, Field(max_length=25)], URLS),
    (Annotated[p.AnyUrl, p.UrlConstraints(max_length=24, host_required=True)], URLS),
    *((hint, HOSTS) for hint in (p.IPvAnyAddress, p.IPvAnyInterface, p.IPvAnyNetwork)),
    *((hint, HOSTS) for hint in (ipaddress.IPv4Network, ipaddress.IPv6Address)),
    (p.EmailStr, EMAILS),
    (p.NameEmail, [f"Ada King <{email}>" for email in EMAILS]),
    *((hint, CLOCKS) for hint in (p.PastDatetime, p.FutureDatetime)),
    *((hint, [clock.date() for clock in CLOCKS]) for hint in (p.PastDate, p.FutureDate)),
    *((hint, [uuid.UUID(int=7), uuid.UUID(int=7, version=4)]) for hint in (uuid.UUID, p.UUID4)),
    (Annotated[p.SecretStr, Field(min_length=3)], WORDS),
    (pathlib.Path, WORDS),
    (complex, [1 + 2j, -0.5j, 3]),
    (p.ByteSize, ["1.5 KiB", 7]),
    (zoneinfo.ZoneInfo, ["Europe/Oslo"]),
    (re.Pattern, ["[a-z]+"]),
    (bool, [True, False]),
    (Floor, list(Floor)),
    (Size, list(Size)),
    (Access, [Access.READ, Access.READ | Access.WRITE]),
    (Literal[1, "a", None], [1, "a", None]),
    (Pair, [(1,), (2, "b")]),
    (Any, [1, {"a": [None]}]),
    (p.Json, ['{"a": [1.5, "x\\n"], "b": null}']),
    (p.Json[dict[str, list[p.PositiveInt]]], ["{}", '{"b": [1, 20], "a": []}']),
    (p.Json[Branch], ['{"Kind": "twig", "parts": [{"Kind": "branch"}]}']),
    (Annotated[Cat | Branch, Field(discriminator="kind")], [{"Kind": "cat"}, {"Kind": "twig"}]),
    (p.RootModel[list[p.NegativeInt]], [[-1]]),
]
MAKERS = [integers, floats, steps, decimals, fractions, dates, datetimes, times, durations]
MAKERS += [strings, binary]
KEYS = [integers, floats, decimals, dates, durations, strings]
KEYS += [lambda _: (Floor, list(Floor)), lambda _: (bool, [True])]


def valid(hint, values):
    """The values that the type takes, and can read back from its own JSON."""
    adapter, kept = p.TypeAdapter(hint), []
    for value in values:
        try:
            adapter.validate_json(dump(adapter, adapter.validate_python(value)))
        except (ValueError, TypeError, ArithmeticError):
            continue
        kept.append(value)
    return kept


def dump(adapter, instance):
    return adapter.dump_json(instance, by_alias=True, round_trip=True, warnings=False).decode()


def inhabited(rng, make):
    while True:
        hint, values = make(rng)
        if values := valid(hint, values):
            return hint, values


def random_type(rng, depth=2):
    """A type and some values that it takes."""
    if depth == 0 or rng.random() < 0.5:
        return inhabited(rng, rng.choice([*MAKERS, *[lambda rng: rng.choice(FIXED)] * 6]))
    hint, values = random_type(rng, depth - 1)
    some = [rng.sample(values, min(count, len(values))) for count in (0, 1, 2)]
    match rng.randrange(6):
        case 0:
            container = rng.choice([list, Sequence, collections.deque])
            return Annotated[container[hint], Field(max_length=2)], some
        case 1:
            return hint | None if isinstance(hint, type) else hint, values
        case 2:
            return tuple[hint, bool], [(value, True) for value in values]
        case 3:
            key, keys = inhabited(rng, rng.choice(KEYS))
            return dict[key, hint], [{}, *({key: rng.choice(values)} for key in keys)]
        case 4:
            item, items = inhabited(rng, rng.choice(KEYS))
            return frozenset[item], [[], items]
    return random_model(rng, depth - 1)


def random_model(rng, depth=2):
    types = {f"field_{index}": random_type(rng, depth) for index in range(rng.randint(1, 3))}
    config = p.ConfigDict(
        alias_generator=rng.choice([None, to_camel]),
        validate_by_name=True,
        extra=rng.choice(["ignore", "forbid", "allow"]),
    )
    fields = {name: (hint, ...) for name, (hint, _) in types.items()}
    values = [{name: rng.choice(types[name][1]) for name in types} for _ in range(4)]
    return p.create_model("Generated", __config__=config, **fields), values


def walks(constraint, rng, count, steps=30):
    """Texts that start with random allowed characters. Every prefix must have an ending."""
    for _ in range(count):
        matcher = constraint.matcher(VOCABULARY)
        for _ in range(rng.randint(0, steps)):
            # Blanks outside strings are always allowed, and would crowd out the rest.
            order = [*rng.sample(range(1, len(LETTERS)), len(LETTERS) - 1), 0]
            if rng.random() < 0.3:
                order.insert(0, LETTERS.index(rng.choice('0129.:/-@,"')))
            if matcher.is_complete and rng.random() < 0.2:
                break
            if (token := next(filter(matcher.allows, order), None)) is not None:
                matcher.advance(token)
        text = constraint.complete(matcher.text.decode())
        assert text is not None, matcher.text
        yield text


def check_against_pydantic(hint, values, rng, count=4):
    adapter, constraint = p.TypeAdapter(hint), constraint_for(hint).without_judges()
    for value in valid(hint, values):
        text = dump(adapter, adapter.validate_python(value))
        assert constraint.accepts(text), (hint, text)
    for text in walks(constraint, rng, count):
        try:
            constraint.read_value(text)
        except ValueError as error:
            raise AssertionError(f"{hint} accepts {text}") from error


def check_model(seed):
    rng = random.Random(seed)
    check_against_pydantic(*random_model(rng), rng)
