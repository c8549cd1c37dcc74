"""The rules of URLs, email addresses, and IP addresses, interfaces and networks."""

from __future__ import annotations

import ipaddress
import re
import string
from dataclasses import dataclass

from chopchop.formats.json_schema.rules import AnyOf, SchemaRule
from chopchop.formats.json_schema.string_formats import FORMATS
from chopchop.formats.types.checks import Checks, Node
from chopchop.formats.types.spellings import Finisher, Spelled, strings

_IPV4, _IPV6 = FORMATS["ipv4"].surely, FORMATS["ipv6"].surely
_PORT = "(?:[0-9]{1,4}|[0-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])"
_DOMAIN_LETTERS = "À-ÖØ-öø-ıĴ-ľŁ-ňŊ-žΆ-ΆΈ-ΊΑ-ΡΣ-ώЀ-џぁ-ゖァ-ヺ一-龥가-힣"
"""Latin, Greek, Cyrillic, kana, Han and Hangul letters, which IDNA takes anywhere in a label."""

_SPECIAL_SCHEMES = ("http", "https", "ws", "wss", "ftp")
"""The URL standard reads their hosts as domain names, and requires one."""
_UNESCAPED = r"A-Za-z0-9!$&()*+,./:;=?@_~\-"
"""The characters that Pydantic never rewrites, in a path, a query or a fragment."""
_LONG_URL = 1_000
"""A length limit from this size on is applied to the text, and not to its normal form."""
_LONGEST_ESCAPE = len("%F0%9F%98%80")

_LONGEST_EMAIL = 254
_RESERVED_DOMAINS = "arpa|invalid|local|localhost|onion|test"
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"


def urls(node: Node, checks: Checks, *, strict: bool) -> SchemaRule:
    """URLs of one host, or of several as a DSN may have them."""
    schemes = node.get("allowed_schemes")
    note = "that holds a URL" + (f" with the scheme {' or '.join(schemes)}" if schemes else "")
    safe = rf"(?:[{_UNESCAPED}]|%[0-9A-Fa-f]{{2}})"
    plain = rf"(?:/{safe}*)?(?:\?{safe}*)?(?:#{safe}*)?"
    tail = plain if strict else r"(?:[/?#][^\x00-\x20\x7f]*)?"
    syntax, least, most = Spelled(_url(node, tail)), checks.shortest, checks.longest
    if most is None or most >= _LONG_URL:
        return strings(note, syntax, least=least, most=most)
    # The limit may be applied to the normal form, which has escapes and a path, and may have more.
    room = (
        most
        - len(node.get("default_path") or "/")
        - len(f":{node.get('default_port')}") * ("default_port" in node)
    )
    unchanged = Spelled(rf"(?:[{_UNESCAPED}#\[\]]|%[0-9A-Fa-f]{{2}})*")
    with_path = Spelled(r"[^/]*//[^/?#]*/.*" if room == most - 1 else r"[^/]*//[^/]*:\d+/.+")
    return AnyOf(
        (
            strings(note, syntax, unchanged, with_path, least=least, most=most),
            strings(note, syntax, unchanged, least=least, most=room),
            strings(note, syntax, least=least, most=room // _LONGEST_ESCAPE),
        )
    )


def _url(node: Node, tail: str) -> str:
    label = f"[A-Za-z0-9_{_DOMAIN_LETTERS}-]+"
    # A host whose last label is a number is read as an IPv4 address.
    last = rf"(?!(?:[0-9]+|0[xX][0-9A-Fa-f]*)(?![A-Za-z0-9_{_DOMAIN_LETTERS}-])){label}"
    host = rf"(?:(?:{label}\.)*{last}\.?|{_IPV4}|\[{_IPV6}\])"
    user = r"(?:(?:[A-Za-z0-9!$&'()*+;=._~:-]|%[0-9A-Fa-f]{2})+@)?"
    server = f"{user}{host}(?::{_PORT})?"
    several = node["type"] == "multi-host-url"
    served = f"//{server}(?:,{server})*{tail}" if several else f"//{server}{tail}"

    if schemes := node.get("allowed_schemes"):
        names = [re.escape(name) for name in schemes if name != "file"]
        others = [name for name in names if name not in _SPECIAL_SCHEMES]
    else:
        scheme = "[a-z][a-z0-9+.-]*"
        names = [f"(?!file:){scheme}"]
        others = [f"(?!(?:file|{'|'.join(_SPECIAL_SCHEMES)}):){scheme}"]
    options = [f"(?:{'|'.join(names)}):{served}"] * bool(names)
    needs_host = several or node.get("host_required")
    if others and not needs_host:  # Such as mailto:ada@example.org and sqlite:///shop.db.
        options.append(f"(?:{'|'.join(others)}):(?://|(?!//)[{_UNESCAPED}%]+){tail}")
    if not schemes or "file" in schemes:
        named = f"(?!(?i:localhost)){host}" if needs_host else f"{host}?"
        options.append(f"file://{named}(?=/){tail}" if needs_host else f"file://{named}{tail}")
    return "|".join(options)


def emails(checks: Checks, *, with_name: bool) -> SchemaRule:
    """What the package `email-validator` takes. With a name, also `Ada <ada@example.org>`."""
    letter = f"[A-Za-z0-9{_DOMAIN_LETTERS}]"
    # Punycode is longer than the letters that it stands for, and a label has room for 63 bytes.
    label = (
        rf"(?!..--)(?:[A-Za-z0-9](?:[A-Za-z0-9-]{{0,61}}[A-Za-z0-9])?"
        rf"|{letter}(?:(?:{letter}|-){{0,18}}{letter})?)"
    )
    domain = rf"(?:{label}\.)+(?!(?i:{_RESERVED_DOMAINS})(?![^>])){label}(?<![0-9])"
    address = rf"{_ATOM}(?:\.{_ATOM})*@{domain}"
    if with_name:
        name = rf'{_ATOM}(?:[ .]{_ATOM}|\. {_ATOM})*\.?|"(?:[ !#-\[\]-~]|\w)+"'
        address = f"{address}|(?:{name}) <{address}>"
    most = min([_LONGEST_EMAIL, *checks.all("max_length")])
    return strings("that holds an email address", Spelled(address), most=most)


def ip_addresses(version: str, kind: str) -> SchemaRule:
    """`version` is `4`, `6` or `any`, and `kind` is `address`, `interface` or `network`."""
    scope = "(?:%[A-Za-z0-9._-]{1,32})?"
    forms = {
        "4": (_IPV4, "[12]?[0-9]|3[0-2]"),
        "6": (_IPV6 + scope, "[1-9]?[0-9]|1[01][0-9]|12[0-8]"),
    }
    options = []
    for number in forms if version == "any" else [version]:
        address, lengths = forms[number]
        syntax = Spelled(address if kind == "address" else f"{address}(?:/(?:{lengths}))?")
        no_host_bits = [_Networks(int(number)).automaton] * (kind == "network")
        options.append(strings(f"that holds an IPv{number} {kind}", syntax, *no_host_bits))
    return AnyOf(tuple(options))


@dataclass(frozen=True)
class _Networks(Finisher):
    """Addresses with a prefix length after which all their bits are zero."""

    version: int
    letters = string.digits + string.ascii_letters + "%./:_-"

    def ending(self, prefix: str) -> str | None:
        if "/" in prefix:
            endings = ["", *map(str, range(ipaddress.IPV6LENGTH + 1))]
        else:
            endings = ["", "0", ":", "::", ":0", "0:0", ".0", "0.0", ".0.0", "0.0.0", ".0.0.0"]
            endings.append("0.0.0.0")
        network = ipaddress.IPv4Network if self.version == 4 else ipaddress.IPv6Network
        for ending in endings:
            try:
                network(prefix + ending)
            except ValueError:
                continue
            return ending
        return None
