"""The three points at which the pruners call back up, as the folds do in `../recursion.py`."""

from collections.abc import Callable

from ..rules import Pruned


class _OuterPruners:
    expression: Callable[..., Pruned]
    """`expressions.expression`"""
    lambda_: Callable[..., Pruned]
    """`functions.lambda_`"""
    declaration: Callable[..., Pruned]
    """`functions.declaration`"""


outer = _OuterPruners()
