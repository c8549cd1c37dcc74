"""Ways to look at a constraint: a picture of a space, a page for a run, and a profile."""

from chopchop.seeing.pictures import Picture, picture
from chopchop.seeing.profiles import Profile, profile
from chopchop.seeing.trace import Trace

__all__ = ["Picture", "Profile", "Trace", "picture", "profile"]
