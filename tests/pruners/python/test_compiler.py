"""What CPython's compiler refuses, the rules refuse without asking it."""

import random
import re
import warnings

import pytest

from chopchop import Constraint
from chopchop.pruners.python import grammar, valid_program

KNOWN = "a = b = c = d = f = ...\n"
"""Names of unknown type, so that only the compiler's own checks decide."""

TEXTS = r'''
x = 1
x = 1; y = 2;
if a: b
if a: b; c⏎elif b: c⏎else: d
if a: b else: c
if a:⏎  b⏎ c
if a:⏎→b⏎→if b:⏎→→c⏎→d
if a:⏎→b⏎        c
if a:⏎    if b:⏎→c
a # note
if a:⏎    b⏎    # note
if a:⏎    # note
a = \⏎  b
a = b \
(a,⏎  # note⏎ b)
a = # note⏎ b
return
return 1
class A:⏎  return
def g(): return *a, b
yield a
class A: yield
def g(): x = yield; yield from a; await b
def g(): x = yield; y = (yield a, b); yield from a
lambda: (yield)
def g(): [(yield) for x in a]
def g(): [x for x in (yield)]
def g(): [x for x in a if (yield)]
async def g(): yield from a
async def g(): yield a; return 1
async def g(): return 1; yield a
async def g(): yield a; return
async def g(): await a; [x async for x in a]; [await x for x in a]
async def g(): lambda: await a
def g(): [x async for x in a]
def g(): return (x async for x in a)
async for x in a: b
async with a: b
async def g():⏎  async with a as x, b:⏎    async for y in x: c
break
for x in a: break⏎else: continue
while a:⏎  def g(): break
while a:⏎  try: continue⏎  finally: break
while a:⏎  try: b⏎  except* c: break
def g():⏎  try: b⏎  except* c: return
try: a⏎except* b:⏎  while c: break
try: a
try: a⏎else: b
try: a⏎except: b⏎except c: d
try: a⏎except b: c⏎except* c: d
try: a⏎except*: d
try: a⏎except (b, c) as e: e⏎except: d⏎else: a⏎finally: b
try: a⏎except b, c: d
def g(x, x): a
def g(x, *x): a
def g(x=1, y): a
def g(x=1, /, y=2, *, z, w=3, **k,): a
def g(*): a
def g(*, **k): a
def g(/): a
def g(*x, /): a
def g(x, /, /): a
def g(**k, x): a
def g(*x, *y): a
def g(*x=1): a
def g(*x: *a): a
def g(x: *a): a
lambda x, x: a
lambda x=1, *y, z, **k: a
f(x=1, x=2)
f(x=1, a)
f(**a, *b)
f(**a, b)
f(x=1, *a, y=2, **b, z=3,)
f(x for x in a)
f(x for x in a, b)
f(b, x for x in a)
f(*x for x in a)
f(a.b=1)
f(x := 1, y := 2)
f(,)
f(__debug__=1)
class A(a, metaclass=b, **c): d
class A(x for x in a): d
class A(): d
@a.b(c)⏎@d⏎class A: b
@a⏎x = 1
1 = a
f() = a
a + b = c
None = a
__debug__ = a
a.__debug__ = b
(x, [y, *z]), a.b, a[0] = c = d
*x = a
*x, = a
*x, *y = a
() = [] = a
(*x) = a
x, y += a
[x] += a
(a) += b
a.b **= c
x: int
(x): int = 1
x, y: int
a.b: int = 1
x = y: int
x: tuple = *a, b
del a, (b, [c]), d.e, f[0]
del f()
del *a, b
del a + b
for f() in a: b
for x, *y in *a, b: c
for x in a, : c
with a as (x, y), b as c.d: d
with (a as x, b as y,): d
with (a, b as y): d
with (a, b): d
with (a or b) as x: d
with (a).b as x: d
with a as f(): d
*a
print(*a, *b)
(*a)
[*a, *b]; {*a}; {**a, b: c}; a[*b]; a[b:c, ::d, ...]
[*x for x in a]
{**x for x in a}
{a: b, c}
{x: y for x, y in a if x if y for z in b}
[x for x in a if b else c]
[x, y for x in a]
x := 1
(x := 1)
(a.b := 1)
[x := 1 for x in a]
[y := x for x in a]
[x for x in (y := a)]
[x for x in a if (y := x) for y in b]
[[(x := 1) for y in b] for x in a]
class A: [y := x for x in a]
nonlocal a
def g(): nonlocal a
def g():⏎  def h(): nonlocal x
def g():⏎  def h(): nonlocal x; x = 1⏎  x = 2
def g(x):⏎  class A: nonlocal x
def g(x):⏎  def h(x): nonlocal x
def g(x):⏎  def h(): x; nonlocal x
def g():⏎  global x⏎  def h(): nonlocal x
def g(x):⏎  def h(): global x; nonlocal x
def g(x): global x
def g(): x = 1; global x
def g(): a; global a
def g(): global x; x: int = 1
def g(): global x, y; global x; x = y = 1
global a
global x; x = 1
def g(): from os import *
from os import *
from os import (path, sep as s,)
from os import path,
from os import (*)
import os.path as p, sys
from __future__ import annotations
a < b <= c is not d not in f
a <> b
not a == -b ** ~c @ d // f
a if b
a if b else lambda: c
a == not b
print a
01
0_0 + 0xF_f + 0o7 + 0B1 + 1_0.e-1_0j + .5 + 09.5
1_
0x
1.real
1..real; 1 .real
1a
"a" 'b' """c""" u"d" R"\"" f"e"
b"a" "b"
b"é"
ur"a"
"\x4"
"\u123"
"\U00110000"
b"\u1"; r"\x"; "\N{DIGIT ONE}\q"
"a⏎b"
"a\⏎b"
""""a"""
"""a""""
f"{a}{{}}{b!r:>{c}.{d}}{a=}{ a = !s:#x}"
f"{a!x}"
f"{a!r }"
f"{}"
f"{a"
f"}"
f"{a}}"
f"{a:{b:{c}}}"
f"{a['b']} { {1: 2}[1]} {a:=5} {a!=b} {'#'} {(lambda: 1)} {*a, b}"
f"{a["b"]}"
f"{'\n'}"
f"{lambda x: 1}"
f"{*a}"
(f"{a # note⏎}")
(f"{a⏎}")
(f"a⏎b")
f"""{a⏎+ b} "c" {"d"}"""
f"""{"""a"""}"""
f"{f'{a}'}"
f"{f'{f"a"}'}"
f"\x4{a}"
rf"\x4{a}\{b}"; f"\N{DIGIT ONE}\\{a}"
match a:⏎  case 1 | -2.0 | 1+2j | "s" | None | b.c: d⏎  case [x, *_] | (x,): x⏎  case _: d
match a, b:⏎  case {"k": x, b.c: 1, **r} if x: r⏎  case f(1, y=z) as w: w⏎  case x, *y: y
match(a):⏎  case(1): d⏎  case[]: d
match a:⏎  case x: d⏎  case 1: d
match a:⏎  case x if b: d⏎  case 1: d
match a:⏎  case x | 1: d
match a:⏎  case [x] | [y]: d
match a:⏎  case [x, x]: d
match a:⏎  case [*x, *y]: d
match a:⏎  case *x: d
match a:⏎  case {"k": 1, "k": 2}: d
match a:⏎  case {**r, "k": 1}: d
match a:⏎  case {**_}: d
match a:⏎  case 1 as _: d
match a:⏎  case f(y=1, y=2): d
match a:⏎  case f(y=1, 2): d
match a:⏎  case 1 + 2: d
match a:⏎  d
match = case = f; match(a); match[0]; match.b; case(match); match -= 1; print(match, case)
match = f⏎match(a)⏎match[0] = 1⏎case = 2⏎match * 2
größe = 名前 = π = 1
x² = 1
ifa = b ifc else d
assert a, b; raise a from b
raise from b
'''.strip().split("\n")

AT_THE_START = [
    "",
    "\n\n# note",
    " x = 1",
    "  # note\nx = 1",
    "\n x = 1",
    "x = 1\r\nif x:\r\n  x\r\n",
    "x = 1\n\f\nx\n",
    "x = '\0'",
    '"""Text."""\nfrom __future__ import annotations\nfrom __future__ import division',
    "x = 1\nfrom __future__ import annotations",
    "from __future__ import nothing",
    "from __future__ import *",
    "if 1: from __future__ import annotations",
]


def compiles(text):
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "<test>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return False
    return True


def written_out(text):
    return KNOWN + text.replace("⏎", "\n").replace("→", "\t")


def test_the_rules_agree_with_the_compiler(rules):
    texts = [*map(written_out, TEXTS), *AT_THE_START]
    assert 80 < sum(map(compiles, texts)) < len(texts) - 80
    wrong = [t for t in texts for end in ("", "\n") if rules.accepts(t + end) != compiles(t + end)]
    assert not wrong, "\n--\n".join(text.removeprefix(KNOWN) for text in dict.fromkeys(wrong))


def test_no_mutant_is_accepted_that_does_not_compile(rules):
    rng, accepted = random.Random(0), 0
    programs = [text for text in map(written_out, TEXTS) if compiles(text)]
    pieces = [re.findall(r"\w+|\n *|.", text.removeprefix(KNOWN)) for text in programs]
    pool = [piece for each in pieces for piece in each]
    for _ in range(1200):
        mutant = [*rng.choice(pieces)]
        cut = rng.randrange(len(mutant))
        mutant[cut : cut + rng.randrange(2)] = rng.sample(pool, rng.randrange(2))
        # The names of characters are left to the compiler.
        if "\\N" not in (text := KNOWN + "".join(mutant)) and rules.accepts(text):
            accepted += 1
            assert compiles(text), text
    assert accepted > 300


def test_every_prefix_has_a_witness_that_compiles(rules):
    rng = random.Random(0)
    for text in filter(compiles, map(written_out, TEXTS)):
        prefix = text[: rng.randrange(len(KNOWN), len(text) + 1)]
        witness = rules.complete(prefix)
        assert witness is not None and compiles(witness), (prefix, witness)


@pytest.mark.parametrize(
    "text",
    [
        'x = "\\N{NO SUCH NAME}"\n',
        "".join(f"{' ' * n}while 1:\n" for n in range(21)) + " " * 21 + "1",
    ],
)
def test_the_compiler_has_the_last_word(rules, text):
    assert rules.accepts(text) and not valid_program().accepts(text)


def test_the_grammar_alone_checks_no_names():
    syntax = Constraint(grammar())
    assert syntax.accepts("print(nothing.at_all)\n") and not syntax.realizable("print(,")
