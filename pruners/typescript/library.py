"""The standard library: lib es2022 and `console.log`, with no need of Node."""

from functools import cache

from .compiler.descriptions import DescribedLibrary
from .compiler.standard import StandardTable
from .symbols import Library


@cache
def standard_library() -> Library:
    return DescribedLibrary(StandardTable(), is_judged=False)
