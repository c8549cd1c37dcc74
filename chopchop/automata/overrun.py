"""The bound on reading a text under a regex that can be in very many places at once."""

from chopchop.limits import Limits

_FREE_PLACES = 16
"""So many places are followed for each byte at no charge, however long the text is."""


def overrun_after(overrun: int, places: int, limits: Limits | None) -> int:
    """The places that a text has followed beyond the free ones, once a byte adds `places`."""
    if limits is None:
        return 0
    overrun = max(overrun + places - _FREE_PLACES, 0)
    if overrun > limits.automaton_states:
        raise limits.exceeded("automaton_states", "places of a regex followed along one text")
    return overrun
