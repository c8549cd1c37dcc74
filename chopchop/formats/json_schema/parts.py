"""A JSON container's text, cut into the texts of its parts, so that no numeral is rounded."""

import json

BLANKS = " \t\n\r"


def parts_of(container: str) -> list[str]:
    """The items of a JSON array, or the keys and values of an object, each as it is written."""
    parts, decoder = [], json.JSONDecoder()
    text = container.strip(BLANKS)
    start = 1
    while start < len(text) - 1:
        if text[start] in BLANKS + ",:":
            start += 1
            continue
        try:
            end = decoder.raw_decode(text, start)[1]
        except RecursionError as error:
            raise ValueError(str(error)) from error
        parts.append(text[start:end])
        start = end
    return parts
