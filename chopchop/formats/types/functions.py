"""Which validator functions in a core schema are Pydantic's own, and what each of those takes."""

from __future__ import annotations

import re
import zoneinfo
from functools import partial
from typing import Any

from pydantic import Base64Encoder
from pydantic.types import Base64UrlEncoder

from chopchop.formats.json_schema import facts
from chopchop.formats.json_schema.allowance import ClassAllowance
from chopchop.formats.json_schema.rules import All, Among, SchemaRule
from chopchop.formats.types import addresses, numbers, texts
from chopchop.formats.types.checks import Checks, Node

_ALPHABETS = {Base64Encoder: texts.STANDARD_BASE64, Base64UrlEncoder: texts.URL_SAFE_BASE64}


def function_of(node: Node) -> Any:
    return node["function"]["function"]


def is_built_in(function: Any) -> bool:
    plain = function.func if isinstance(function, partial) else function
    return str(getattr(plain, "__module__", "")).partition(".")[0] in ("pydantic", "ipaddress")


def checked_keywords(function: Any) -> dict[str, Any]:
    """What a built-in function checks, if it stands for a `Field` that follows a validator."""
    if _name(function) == "forbid_inf_nan_check":
        return {"allow_inf_nan": False}
    keywords = dict(function.keywords) if isinstance(function, partial) else {}
    for bound in list(keywords.values()):
        if hasattr(bound, "utcoffset"):  # Python does not compare naive times with aware ones.
            keywords["tz_constraint"] = "naive" if bound.utcoffset() is None else "aware"
    return keywords


def rule_of_function(
    function: Any, checks: Checks, allowance: ClassAllowance, *, as_key: bool
) -> SchemaRule | None:
    """What a built-in function takes, or `None` if the core schema inside it says that."""
    name = _name(function)
    owner: Any = getattr(function, "__self__", None)
    if ip := re.match("ipv(4|6|any)(address|interface|network)", name.replace("_", "").lower()):
        return addresses.ip_addresses(ip[1], ip[2])
    match name:
        case "EmailStr._validate":
            checked = texts.plain_strings(checks, allowance)
            return All((addresses.emails(checks, with_name=False), checked))
        case "NameEmail._validate":
            return addresses.emails(Checks(), with_name=True)
        case "EncodedBytes.decode" if owner.encoder in _ALPHABETS:
            return texts.bytes_in_base64(checks, _ALPHABETS[owner.encoder])
        case "EncodedStr.decode_str" if owner.encoder in _ALPHABETS:
            return texts.text_in_base64(checks, _ALPHABETS[owner.encoder], allowance)
        case "ByteSize._validate":
            return texts.byte_sizes(checks, as_key=as_key)
        case "PaymentCardNumber.validate":
            return texts.card_numbers(owner)
        case "fraction_validator":
            return numbers.fractions(checks, as_key=as_key)
        case "validate_str_is_valid_iana_tz":
            return Among(frozenset(zoneinfo.available_timezones()))
        case "pattern_either_validator" | "pattern_str_validator" | "pattern_bytes_validator":
            return All((facts.of_types(["string"]), facts.string_format("regex")))
    return None


def _name(function: Any) -> str:
    return str(getattr(function, "__qualname__", ""))
