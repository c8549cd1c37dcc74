"""Independent judges for the examples of folds. Each takes a text of its grammar."""

import re
from fractions import Fraction
from itertools import product


def value(text):
    """By Python's own parser. `None` if something is divided by zero."""
    try:
        return eval(re.sub(r"[0-9.]+", lambda m: f"F('{m[0]}')", text).strip(), {"F": Fraction})
    except ZeroDivisionError:
        return None


def is_odd(text):
    return value(text) % 2 == 1


def is_hundred(text):
    return sum(value(text)) == 100


def is_percentage(text):
    return is_defined(text) and 0 <= value(text) <= 100


def is_defined(text):
    return value(text) is not None


def is_distribution(text):
    return sum(value(text)) == 1


class Quantity:
    """A dimension as a number: a metre is 2, and a second is 3."""

    SMALL = frozenset(
        Fraction(2) ** a * Fraction(3) ** b for a, b in product(range(-2, 3), repeat=2)
    )

    def __init__(self, size):
        self.size = Fraction(size)
        if self.size not in self.SMALL:
            raise ValueError

    def __add__(self, other):
        return Quantity(self.size if self.size == other.size else 0)

    def __mul__(self, other):
        return Quantity(self.size * other.size)

    def __truediv__(self, other):
        return Quantity(self.size / other.size)


def is_speed(text):
    sizes = {"m": 2, "km": 2, "s": 3, "min": 3, "h": 3}
    code = re.sub(r"[0-9.]+ *([a-z]+)", lambda m: f"Q({sizes.get(m[1], 0)})", text).strip()
    try:
        return eval(code, {"Q": Quantity}).size == Fraction(2, 3)
    except ValueError:
        return False


def is_program(text):
    lines = [line.split() for line in text.split(";")[:-1]]
    labels = {line[1] for line in lines if line[0] == "at"}
    return all(line[1] in labels for line in lines if line[0] == "go") and all(
        line[1] != line[2] for line in lines if line[0] == "swap"
    )
