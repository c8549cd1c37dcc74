"""Some texts can be finished, but only absurdly. A constraint may then offer a stricter one.

SQL lets `SELECT nme FROM users` go on with `, (SELECT 1 nme)`. If the model is overruled there, it
had made a typo, and the row starts again under a constraint that refuses the typo itself.
"""

from typing import Any

from chopchop.decoding.meter import RowMeter
from chopchop.decoding.strategies.position import TextPosition


class FallbackWatch:
    """Asks the constraint's `stricter_after(text)` wherever a token was refused."""

    def __init__(self, meter: RowMeter) -> None:
        self._meter = meter
        self._seen: set[int] = set()

    def stricter(self, here: TextPosition) -> Any:
        """The constraint to start again under, if one is offered on the way to `here`."""
        meter, request = self._meter, self._meter.request
        offer = getattr(request.constraint, "stricter_after", None)
        if offer is None or request.suffix or meter.backtracks >= request.max_backtracks:
            return None
        while (parent := here.parent) is not None and (here.is_end or here.key not in self._seen):
            self._seen.add(here.key)
            if here.step and (here.step.forced or here.step.refused):
                with meter.checking():
                    if (found := offer(parent.whole_text())) is not None:
                        return found
            here = parent
        return None
