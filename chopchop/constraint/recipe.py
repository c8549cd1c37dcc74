"""How to build a constraint from plain values: the command line's flags, or a request's JSON."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from chopchop.errors import ChopChopError
from chopchop.files import read_text

if TYPE_CHECKING:
    from chopchop.constraint.constraint import Constraint

_GROUP = "chopchop.constraints"

# What `build` gets for each kind of option, and how JSON calls it.
_VALUES: Mapping[str, tuple[tuple[type, ...], str]] = {
    "text": ((str,), "a string"),
    "file": ((str,), "a string"),
    "file or text": ((str,), "a string"),
    "switch": ((bool,), "true or false"),
    "integer": ((int,), "an integer"),
    "words": ((list,), "a list of strings"),
    "json": ((dict, bool), "an object, true or false"),
}


@dataclass(frozen=True, slots=True)
class Option:
    """One keyword argument of a recipe. Its flag is `--name`, with dashes for underscores.

    Only the command line opens files. Whatever the kind, the recipe gets the contents, and must
    never take them for a path: they may come from a server's client.
    """

    name: str
    help: str
    _: KW_ONLY
    kind: Literal["text", "file", "file or text", "switch", "integer", "words", "json"] = "text"
    required: bool = False
    read: Callable[[Path], str] = read_text
    """How the command line turns the file that the flag names into the option's text."""
    served: bool | None = None
    """True declares that any value is safe, since it is never opened as a path or run as code.
    Only then may a client of `chopchop serve` pass text. With False, no request can set it."""
    is_destination: bool = False
    """True for an option that takes the path of the file that the text is for. By default the
    command line passes the file of `--fill`, or the one file that it checks."""

    def __post_init__(self) -> None:
        if not self.name.isidentifier():
            raise ChopChopError(f"an option's name must be an identifier, not {self.name!r}")
        if self.kind not in _VALUES:
            raise ChopChopError(
                f"option {self.name}: the kind {self.kind!r} is not one of {', '.join(_VALUES)}"
            )

    def _check(self, value: object) -> None:
        if self.served is False:
            raise ChopChopError(f'the argument "{self.name}" cannot be set by a request')
        types, description = _VALUES[self.kind]
        items = value if isinstance(value, list) else ()
        if type(value) not in types or not all(isinstance(item, str) for item in items):
            raise ChopChopError(f'the argument "{self.name}" must be {description}')


def _as_asked(request: str, /, **arguments: object) -> str:
    return request


@dataclass(frozen=True, slots=True)
class Recipe:
    """A constraint offered by name, in the entry-point group `chopchop.constraints`.

    `build(**arguments)` and `prompt(request, **arguments)` get the options that were given, and no
    others, so their own defaults apply.
    """

    summary: str
    build: Callable[..., "Constraint"]
    _: KW_ONLY
    options: tuple[Option, ...] = ()
    prompt: Callable[..., str] = _as_asked
    """Words what the model is asked, given what the user asked."""
    fence: str | None = None
    """The language of the Markdown fence that a chat model writes in, or None for no fence."""
    prefers_beams: bool = False
    """Whether the command line searches with beams, unless a flag says how to decode."""

    @staticmethod
    def names() -> list[str]:
        """The names of the installed recipes. None of them is imported."""
        return sorted(entry_points(group=_GROUP).names)

    @staticmethod
    def named(name: str) -> "Recipe":
        """The installed recipe of that name."""
        point = next(iter(entry_points(group=_GROUP, name=name)), None)
        if point is None:
            raise ChopChopError(
                f'no constraint is named "{name}". Installed: {", ".join(Recipe.names())}.'
            )
        try:
            recipe = point.load()
        except (ImportError, AttributeError) as error:
            raise ChopChopError(f'the constraint "{name}" cannot be loaded: {error}') from error
        if not isinstance(recipe, Recipe):
            raise ChopChopError(f'the constraint "{name}" names {point.value}, which is no Recipe')
        return recipe

    def from_json(self, arguments: object) -> "Constraint":
        """The constraint for a request's decoded JSON object, which is not trusted."""
        if not isinstance(arguments, Mapping):
            raise ChopChopError("a constraint's arguments must be a JSON object")
        options = {option.name: option for option in self.options}
        for name, value in arguments.items():
            if name not in options:
                known = ", ".join(each.name for each in self.options if each.served is not False)
                raise ChopChopError(f'unknown argument "{name}". Known: {known or "none"}.')
            options[name]._check(value)
        for option in self.options:
            if option.required and option.name not in arguments:
                raise ChopChopError(f'the argument "{option.name}" is missing: {option.help}')
        return self.build(**arguments)
