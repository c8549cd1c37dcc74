"""Lets Python find the whole package in a checkout of the repository.

An installation holds `pruners/`, `grammars/` and `experiments/` inside `chopchop/`. A checkout
holds them beside it, and Python prefers the checkout when it is started in the checkout's root.
"""

import sys
from pathlib import Path

_FOLDER = Path(__file__).parent

if not (_FOLDER / "pruners").is_dir() and (_FOLDER.parent / "pruners").is_dir():
    sys.modules["chopchop"].__path__.append(str(_FOLDER.parent))
