"""A model at a URL: finding it on its server, and handing it one row at a time."""

import math
from dataclasses import fields, replace
from typing import Any
from urllib.parse import unquote, urldefrag

from chopchop.decoding.hosted.endpoint import Endpoint, Rejection, retrying
from chopchop.decoding.hosted.options import HostedOptions
from chopchop.decoding.hosted.row import HostedRow
from chopchop.decoding.request import Request
from chopchop.decoding.results import Generation, Listener
from chopchop.errors import ChopChopError
from chopchop.tokens.vocabulary import Vocabulary


class HostedModel:
    """A model behind an OpenAI-compatible server, which gives text and no logits.

    `load_model("http://127.0.0.1:8080/v1")` makes one. Its tokenizer is unknown, so its replies
    are checked over a vocabulary of single bytes.
    """

    def __init__(self, endpoint: Endpoint, options: HostedOptions) -> None:
        self.endpoint, self.options = endpoint, options
        self.vocabulary = Vocabulary([*(bytes([byte]) for byte in range(256)), None], [256])

    def __repr__(self) -> str:
        return f"HostedModel({self.endpoint.url}#{self.options.model})"

    def write(
        self, request: Request, row: int, emit: Listener, deadline: float | None
    ) -> Generation:
        for name in ("think_tokens", "measure_mass", "min_mass"):
            if getattr(request, name):
                raise ChopChopError(f"{name} needs logits, which a hosted model does not give")
        if request.strategy != "mask":
            raise ChopChopError(
                f'strategy="{request.strategy}" needs logits, which a hosted model does not give'
            )
        return HostedRow(self.endpoint, self.options, self.vocabulary, request, row, emit).run(
            math.inf if deadline is None else deadline
        )


def load(url: str, *, api_key: str | None = None, **given: Any) -> HostedModel:
    """The model at a base URL, such as `http://127.0.0.1:8080/v1`. `#name` may follow it."""
    known = ["api_key", *(option.name for option in fields(HostedOptions))]
    if unknown := sorted(given.keys() - known):
        raise ChopChopError(
            f"a hosted model has no option {unknown[0]}. It has {', '.join(known)}."
        )
    options = HostedOptions(**given)
    endpoint = Endpoint(url, api_key, options.timeout)
    name = options.model or unquote(urldefrag(url).fragment)
    try:
        listed = retrying(endpoint.models, options, math.inf) or []
    except Rejection:
        if not name:
            raise
        listed = []
    if not name and len(listed) != 1:
        offered = ", ".join(model["id"] for model in listed[:20]) or "none"
        raise ChopChopError(f"name the model, as in {endpoint.url}#NAME. Listed: {offered}.")
    name = name or listed[0]["id"]
    if entries := [model for model in listed if model["id"] == name] or listed:
        owner = str(entries[0].get("owned_by"))
        endpoint.software = {"library": "ollama"}.get(owner, owner)
    return HostedModel(endpoint, replace(options, model=name))
