"""Models, and the ways to sample from them under a constraint. Only a backend imports torch."""

from chopchop.decoding.asynchronous import agenerate, astream
from chopchop.decoding.generation import generate
from chopchop.decoding.model import LanguageModel, load_model
from chopchop.decoding.request import Request
from chopchop.decoding.results import (
    Backtrack,
    Done,
    Event,
    FinishedText,
    Generation,
    Refusal,
    Step,
    Thought,
)

__all__ = [
    "Backtrack",
    "Done",
    "Event",
    "FinishedText",
    "Generation",
    "LanguageModel",
    "Refusal",
    "Request",
    "Step",
    "Thought",
    "agenerate",
    "astream",
    "generate",
    "load_model",
]
