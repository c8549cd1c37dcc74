"""In each refused text, `¦` stands before the first character that is impossible."""

# ruff: noqa: E501
import pytest

from benchmarks.python import unbound_names

ACCEPTED = r"""
x = 0⏎x = "a"⏎x.upper()
def f():⏎  return g() + LATER⏎def g(): return 1⏎LATER = 2
def f():⏎  def g(): return later⏎  later = 1⏎  return g
def f():⏎  global made⏎  made = 1⏎f()⏎print(made)
def f():⏎  n = 0⏎  def g():⏎    nonlocal n⏎    n = "a"⏎  g()⏎  return n.upper()
for i in range(3):⏎  if i: print(last)⏎  last = i
def f(xs):⏎  for x in xs:⏎    if x: print(last)⏎    last = x
def f(xs):⏎  best = None⏎  for x in xs:⏎    y = best.size if best else 0⏎    best = x
def f(xs):⏎  last = 0⏎  for i, x in enumerate(xs):⏎    if i: last.upper()⏎    last = x
x = 1⏎print([x.upper() for x in "ab"], sum(x.count("a") for x in ["b"]), x.real)
print([id.upper() for id in "ab"], {len: len + 1 for len in [1]})
print([y for x in [1] if (y := x)], y)
def f(t): return m.group() if (m := t.match()) else None
class A:⏎  n = 1⏎  m = [n for n in range(n)]⏎  def f(self): return A.n, __class__, self.later⏎  later = 1
class A:⏎  def f(self): return self.size⏎class B(A):⏎  def __init__(self): self.size = 1
class A:⏎  def f(self): return self.any⏎  def __getattr__(self, name): return 1
class A:⏎  def __init__(self, **k): self.__dict__.update(k)⏎A().any
class A: pass⏎a = A()⏎a.size = 1⏎print(a.size)
class A: pass⏎class B(A): size = 1⏎def f(a: A): return a.size if isinstance(a, B) else 0
def f(): f.calls += 1⏎f.calls = 0
def f(x: int):⏎  if isinstance(x, str): return x.upper()
def f(x: int):⏎  if hasattr(x, "size"): return x.size
def f(n: int):⏎  n = str(n)⏎  return n.upper()
def f(x: str | None = None) -> float: return len(x) if x else 0
def f(x: int = None) -> "Later": return x⏎class Later: pass
from __future__ import annotations⏎class A:⏎  def f(self) -> A | B: return self⏎class B: pass
from typing import Iterator⏎def f() -> Iterator[int]:⏎  yield 1⏎  return "done"
xs = [1]⏎xs.append("a")⏎xs[1].upper()
xs = "1 2".split()⏎xs[0] = int(xs[0])⏎print(xs[0] + 1)
xs = [None] * 3⏎def f(): return xs[0].size
cache = None⏎def f(): return cache.get(1)
print("a" * 2, 2 * [1], 1 + 2.0, "%d" % 1, {1} | {2}, (1, "a")[1].upper(), -True, 1 < 2.0 < 3)
print(sum([1.5]).is_integer(), max(1, 2.5), dict(a=1).get("b", "c"), sorted("ab", key=len))
with open("f", "rb") as f: f.read().decode()
with open("f") as f: f.read().encode()
from dataclasses import dataclass, field⏎@dataclass⏎class P:⏎  x: int⏎  y: list = field(default_factory=list)⏎P(1).y.append(P(x=2).x)
from typing import NamedTuple⏎class P(NamedTuple):⏎  x: int⏎  y: str = ""⏎a, b = P(1)⏎b.upper(); P(1)._replace(x=2)
from collections import namedtuple⏎P = namedtuple("P", "x y")⏎P(1, 2).x
from enum import Enum⏎class C(Enum):⏎  A = 1⏎C.A.name, C(1).value, C["A"], list(C), C.__members__
from functools import lru_cache⏎@lru_cache(None)⏎def f(n): return f(n)⏎f.cache_clear()
class A:⏎  @property⏎  def x(self) -> str: return ""⏎  @x.setter⏎  def x(self, v): pass⏎  @staticmethod⏎  def s(a): pass⏎  @classmethod⏎  def c(cls, a): return cls()⏎A().x.upper(); A.s(1); A().s(1); A.c(1)
class E(ValueError):⏎  def __init__(self, n):⏎    super().__init__("a", n)⏎    self.n = n⏎try: pass⏎except E as e: e.n, e.args
import asyncio⏎async def f() -> str: return ""⏎async def g(): (await f()).upper(); await asyncio.sleep(1)⏎asyncio.run(g())
try: import no_such_module⏎except ImportError: no_such_module = None
try: from os import no_such_name⏎except (OSError, ImportError): pass
import sys⏎if sys.platform == "win32": import winreg, no_such_module
import sys⏎NEW = sys.version_info >= (3, 99)⏎if NEW: from typing import NoSuchName
import os⏎if os.name == "nt": os.startfile("a")
import os.path, xml.dom.minidom as m⏎os.path.join("a", "b"); m.parse
from math import *⏎print(sqrt(pi))
from collections.abc import Mapping, Set⏎from os import _exit
def f(): return g(1), g(1, 2, c=3), g(*[1])⏎def g(a, b=0, **k): pass
import io, sys⏎sys.stdout.reconfigure(line_buffering=True)⏎sys.stdout = io.BytesIO()⏎sys.stdout.getbuffer()
import sys, inspect⏎if sys.version_info >= (3, 99): inspect.signature(len, newer=True)
from collections.abc import Mapping⏎Mapping.register(int)
globals().update(a=1)⏎print(a)
import numpy as np⏎a = np.arange(6).reshape(2, 3)⏎print(a.T @ a + 1, a[a > 1].sum(axis=0), np.linalg.norm(a), np.random.rand(2))
"""

REFUSED = r"""
print(1 + nope¦)
count = 1⏎x = 1 + co¦st
print(nope¦)
print(later¦)⏎later = 1
def f(): return nope⏎¦
def f(): x = 1⏎def g(): return x⏎¦
class A:⏎  n = 1⏎  def f(self): return n⏎¦
class A:⏎  def f(self) -> A¦: pass
[x for x in "a"]⏎len(x¦)
x = 1⏎del x⏎len(x¦)
try: pass⏎except OSError as e: pass⏎len(e¦)
n = 0⏎def f():⏎  n +¦= 1
n = 0⏎def f():⏎  n = n ¦+ 1
n = 0⏎def f():⏎  print(n)⏎  n =¦ 1
for i in range(3):⏎  if i: print(nope)⏎¦nope = 1
import numpy as np⏎np.arange(3).res¦a
import numpy as np⏎x = np.arange(3).res¦a
import numpy as np⏎print(np.ara¦y
import numpy as np⏎x = np.linspace(0, 1, num=3, endp¦x=1)
import math⏎def f(x):⏎  return [math.sq¦ur
s = "a"⏎print(s.up¦er())
s = "a"⏎print([s.uper()¦])
print([w.uper() for w in "a b".split()¦])
def f(xs: list[str]):⏎  for x in xs: x.s¦z
def f(x):⏎  if isinstance(x, str): x.s¦z
def f(xs):⏎  out = []⏎  for x in xs:⏎    if x: out.ap¦end(x)
{}.values().¦index(1)
import re⏎re.match("a", "b").gr¦p
from pathlib import Path⏎(Path("a") / "b").read_t¦x
with open("f") as f: f.read().¦decode()
class A:⏎  def __init__(self): self.size = "a"⏎x = A().si¦x
class A:⏎  def __init__(self): self.name = "a"⏎  def f(self): self.name.s¦z
class A:⏎  def f(self): return self.nope⏎¦
from enum import Enum⏎class C(Enum):⏎  A = 1⏎x = C.¦B
def f(a, b=1): pass⏎f(¦)
def f(a, b=1): pass⏎f(1, 2, ¦3)
def f(a, b=1): pass⏎f(1, a¦=2)
def f(a, *, b): pass⏎f(1¦)
sorted("ab", revers¦=True)
len(1¦)
import sys⏎sys.stderr.write("a", ¦flush=True)
def f(): return g(1, 2)⏎def g(a¦): pass
def f(): return g(1)⏎def g(a, b¦): pass
class A:⏎  def f(self): self.g(size=1)⏎  def g(self¦): pass
import sys⏎sys.stdout.flush¦_all()
len("a", ¦"b")
"a".split(1¦)
def f(n: int): pass⏎f("a"¦)
class A:⏎  def __init__(self, n): pass⏎A(¦)
class A: pass⏎A(¦1)
from dataclasses import dataclass⏎@dataclass⏎class P:⏎  x: int⏎P(x=1, ¦y=2)
xs: list[int] = []⏎xs.append("a"¦)
x = 1 + "a"¦⏎
x = "a" < 1¦⏎
x = -"a"¦⏎
x = 1⏎x¦()
x = 1⏎x¦[0]
for x in 3¦: pass
a, b = 1¦⏎
x = 1 in 2¦⏎
x: int = "a"¦⏎
x: int = 0⏎x = "a"¦⏎
def f() -> int: return "a"¦⏎
def f() -> list[int]: return ["a"]¦⏎
def f(n: int = "a"¦): pass
import numpy¦x
import os.¦nope
from os import n¦ope
from math import sq¦ure
from ¦. import a
try: import no_such_module⏎¦finally: pass
try: import no_such_module⏎except OSError: pass⏎¦
try: pass⏎finally:⏎  import numpy¦x
"""


def lines(table):
    return [line.replace("⏎", "\n") for line in table.strip().split("\n")]


@pytest.mark.parametrize("text", lines(ACCEPTED))
def test_ordinary_programs_are_accepted(rules, text):
    assert rules.accepts(text + "\n"), str(rules.explain(text + "\n"))


@pytest.mark.parametrize("marked", lines(REFUSED))
def test_a_fault_is_refused_at_its_first_impossible_character(rules, marked):
    before, after = marked.split("¦")
    assert rules.realizable(before), str(rules.explain(before))
    assert not (rules.realizable(before + after[0]) if after else rules.accepts(before))
    assert rules.complete(before) is not None


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("def f(): return nope\n", "nope is not defined"),
        ("x = 'a'.uper()\n", "str has no attribute uper"),
        ("s = 'a'\nprint([s.uper()])\n", "str has no attribute uper"),
        ("sorted('a', revers=1)\n", "sorted() has no parameter revers"),
        ("len(1)\n", "len() takes Sized for obj, not int"),
        ("import nosuchmodule\n", "there is no module nosuchmodule"),
        ("x = 1 + 'a'\n", "+ does not apply to int and str"),
    ],
)
def test_the_reason_names_the_fault(rules, text, reason):
    assert reason in rules.explain(text).reason


@pytest.mark.parametrize(
    "prefix",
    [
        "def f():\n    a(b, c, d, e, g, h, i",
        "class A:\n\tdef f(self): self.a + self.b",
        "def f(a, b, c, *, d): pass\nf(",
        "def f(): g(1, 2, k=3)\ndef g(",
        "def f():\n    x = y.is",
        "[a + b + c",
    ],
)
def test_a_witness_pays_every_debt(rules, prefix):
    compile(witness := rules.complete(prefix), "<witness>", "exec")
    assert rules.accepts(witness) and not unbound_names(witness)
