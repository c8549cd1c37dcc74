"""The values of `format` that are enforced, as regexes taken from the grammars of their RFCs."""

from string import ascii_lowercase, ascii_uppercase, digits
from types import MappingProxyType
from typing import NamedTuple


class Format(NamedTuple):
    surely: str
    """Strings that every validator takes."""
    possibly: str | None = None
    """Strings that some validator takes, if there are more of those."""
    longest: int | None = None
    slack: int = 40
    """Any start of a string that is `surely` valid can be finished in so many characters. A
    `maxLength` that is further away than this and a token does not change the mask."""


_HEX = "[0-9A-Fa-f]"
_ANYTHING = "(?s:.*)"

_FOURS = "(?:0[48]|[2468][048]|[13579][26])"
_DAYS = (
    "(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)"
    "|(?:0[13578]|1[02])-31)"
)
_ANY_DATE = f"(?:[0-9]{{4}}-{_DAYS}|(?:[0-9]{{2}}{_FOURS}|(?:{_FOURS}|00)00)-02-29)"
_DATE = f"(?!0000){_ANY_DATE}"
_CLOCK = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_ZONE = rf"(?:\.[0-9]+)?(?:[Zz]|[+-]{_CLOCK})"
_TIME = f"{_CLOCK}:[0-5][0-9]{_ZONE}"
_ANY_TIME = f"{_CLOCK}:(?:[0-5][0-9]|60){_ZONE}"
_HOURS = "T(?:[0-9]+H(?:[0-9]+M(?:[0-9]+S)?)?|[0-9]+M(?:[0-9]+S)?|[0-9]+S)"
_YEARS = "(?:[0-9]+Y(?:[0-9]+M(?:[0-9]+D)?)?|[0-9]+M(?:[0-9]+D)?|[0-9]+D)"

_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_GROUP = f"{_HEX}{{1,4}}"
_LOW = f"(?:{_GROUP}:{_GROUP}|{_IPV4})"
_AFTER_GAP = [*(f"(?:{_GROUP}:){{{count}}}{_LOW}" for count in range(5, -1, -1)), _GROUP, ""]
_IPV6 = "(?:{})".format(
    "|".join(
        [f"(?:{_GROUP}:){{6}}{_LOW}", f"::{_AFTER_GAP[0]}"]
        + [
            f"(?:(?:{_GROUP}:){{0,{count}}}{_GROUP})?::{after}"
            for count, after in enumerate(_AFTER_GAP[1:])
        ]
    )
)

_LABEL = "[A-Za-z0-9](?:[A-Za-z0-9-]*[A-Za-z0-9])?"
_HOST_LABEL = "[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_PLAIN_LABEL = f"(?![Xx][Nn]--){_HOST_LABEL}"  # whether Punycode is valid is not regular
_ATOM = "[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_EMAIL = (
    rf'(?:{_ATOM}(?:\.{_ATOM})*|"(?:[ !#-\[\]-~]|\\[ -~])*")'
    rf"@(?:{_LABEL}(?:\.{_LABEL})*|\[(?:{_IPV4}|IPv6:{_IPV6})\])"
)


def _references(letters: str, private: str) -> tuple[str, str]:
    """RFC 3986's URI and URI-reference, with more `letters` for RFC 3987."""

    def run(extra: str) -> str:
        return f"(?:[A-Za-z0-9._~!$&'()*+,;={letters}{extra}-]|%{_HEX}{{2}})"

    future = rf"[Vv]{_HEX}+\.[A-Za-z0-9._~!$&'()*+,;=:-]+"
    authority = rf"(?:{run(':')}*@)?(?:\[(?:{_IPV6}|{future})\]|{run('')}*)(?::[0-9]*)?"
    path = f"(?:/{run(':@/')}*)?"
    end = rf"(?:\?{run(':@/?' + private)}*)?(?:#{run(':@/?')}*)?"
    scheme = "[A-Za-z][A-Za-z0-9+.-]*:"
    rooted = f"//{authority}{path}|/(?:{run(':@')}+{path})?|"
    return (
        f"{scheme}(?:{rooted}|{run(':@')}+{path}){end}",
        f"(?:(?:{scheme})?(?:{rooted})|(?:{scheme}{run(':@')}+|{run('@')}+){path}){end}",
    )


def _regexes(depth: int) -> str:
    """Regexes that both ECMA-262 and Python take, with groups nested at most `depth` deep."""
    runs = (digits, ascii_lowercase, ascii_uppercase)
    span = "|".join(f"{first}-[{first}-{run[-1]}]" for run in runs for first in run)
    escape = r"\\[dDwWsSnrtfv^$\\.*+?()[\]{}|/]"
    members = rf"\[\^?(?!\^)(?:{span}|[^\\[\]-]|{escape}|\\-)+-?\]"
    ordered = "|".join(f"{digit},[{digit}-9]" for digit in digits)
    count = rf"\{{(?:[0-9]{{1,3}},?|{ordered}|[0-9],[1-9][0-9]{{1,2}})\}}"
    group = rf"|\((?:\?:)?{_regexes(depth - 1)}\)" if depth else ""
    atom = rf"(?:[^^$\\.*+?()[\]{{}}|]|\.|{escape}|{members}{group})"
    return rf"(?:[|^$]|\\[bB]|{atom}(?:(?:[*+?]|{count})\??)?)*"


_URI, _URI_REFERENCE = _references("", "")
_PLANES = "".join(rf"\U000{plane:x}0000-\U000{plane:x}fffd" for plane in range(1, 14))
_IRI, _IRI_REFERENCE = _references(
    rf"\xa0-\ud7ff\uf900-\ufdcf\ufdf0-\uffef{_PLANES}\U000e1000-\U000efffd",
    r"\ue000-\uf8ff\U000f0000-\U000ffffd\U00100000-\U0010fffd",
)
_POINTER = "(?:/(?:[^~/]|~[01])*)*"
_VARIABLE = rf"(?:[A-Za-z0-9_]|%{_HEX}{{2}})+"
_EXPANDED = rf"{_VARIABLE}(?:\.{_VARIABLE})*(?::[1-9][0-9]{{0,3}}|\*)?"
_TEMPLATE = (
    rf"(?:[!#$&-;=?-\[\]_a-z~\xa0-\ud7ff\ue000-\ufdcf\ufdf0-\uffef{_PLANES}]|%{_HEX}{{2}}"
    rf"|\{{[+#./;?&]?{_EXPANDED}(?:,{_EXPANDED})*\}})*"
)
# Small Latin, Greek and Cyrillic letters, kana, Han and Hangul: IDNA takes these in any context.
_LETTER = (
    r"[a-z0-9\xe0-\xf6\xf8-\xff\u03ac-\u03c1\u03c3-\u03ce\u0430-\u045f\u3041-\u3096\u30a1-\u30fa"
    r"\u4e00-\u9fa5\uac00-\ud7a3]"
)
_WIDE_LABEL = f"(?=[^.]{{1,15}}(?:\\.|\\Z)){_LETTER}+(?:-{_LETTER}+)*"  # short enough for Punycode
_HOST = rf"{_PLAIN_LABEL}(?:\.{_PLAIN_LABEL})*"
_WIDE_HOST = rf"{_WIDE_LABEL}(?:\.{_WIDE_LABEL}){{0,3}}"
_WIDE_ATOM = rf"(?:[A-Za-z0-9!#$%&'*+/=?^_`{{|}}~-]|{_LETTER})+"
_BASE64 = "(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"

FORMATS = MappingProxyType(
    {
        "date": Format(_DATE, _ANY_DATE),
        "time": Format(_TIME, _ANY_TIME),
        "date-time": Format(f"{_DATE}[Tt]{_TIME}", f"{_ANY_DATE}[Tt]{_ANY_TIME}"),
        "duration": Format(f"P(?:{_YEARS}(?:{_HOURS})?|{_HOURS}|[0-9]+W)"),
        "email": Format(_EMAIL, "(?s:.*@.*)"),
        "idn-email": Format(
            rf"{_EMAIL}|{_WIDE_ATOM}(?:\.{_WIDE_ATOM})*@(?:{_HOST}|{_WIDE_HOST})", "(?s:.*@.*)"
        ),
        "hostname": Format(_HOST, rf"{_LABEL}(?:\.{_LABEL})*\.?", 253, slack=1),
        "idn-hostname": Format(rf"(?!(?:.*\.)?[^.]{{2}}--){_HOST}|{_WIDE_HOST}", _ANYTHING, 253),
        "ipv4": Format(_IPV4),
        "ipv6": Format(_IPV6),
        "uri": Format(_URI),
        "url": Format(_URI),
        "uri-reference": Format(_URI_REFERENCE),
        "iri": Format(_IRI),
        "iri-reference": Format(_IRI_REFERENCE),
        "uri-template": Format(_TEMPLATE, _ANYTHING),
        "uuid": Format(f"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}"),
        "json-pointer": Format(_POINTER),
        "relative-json-pointer": Format(f"(?:0|[1-9][0-9]*)(?:#|{_POINTER})"),
        "regex": Format(_regexes(3), _ANYTHING),
        "byte": Format(_BASE64),
    }
)

INTEGERS = MappingProxyType(
    {f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64)}
    | {f"uint{bits}": (0, 2**bits - 1) for bits in (8, 16, 32, 64)}
)

HINTS = frozenset(["binary", "double", "float", "password"])
"""OpenAPI's formats that rule no value out."""
