"""Compares `long double` arithmetic, which toolcrib supplies to NumPy, with exact fractions."""

import itertools
import math
import operator
import random
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

ARITHMETIC = (operator.add, operator.sub, operator.mul, operator.truediv)
COMPARISONS = (operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge)
# The bits of fraction and the exponent's bias in each of IEEE 754's formats.
FORMATS = {np.float32: (23, 127), np.float64: (52, 1023), np.longdouble: (112, 16383)}


def bits(number: np.floating) -> int:
    return int.from_bytes(number.tobytes(), "little")


def exact(number: np.floating) -> Fraction:
    width, bias = FORMATS[type(number)]
    sign, rest = divmod(bits(number), (2 * bias + 2) << width)
    exponent, fraction = divmod(rest, 1 << width)
    significand = fraction + (bool(exponent) << width)
    return (-1) ** sign * significand * Fraction(2) ** (max(exponent, 1) - bias - width)


def nearest(value: Fraction, kind: type = np.longdouble) -> int:
    """Returns the bits of the number that is nearest to `value`."""
    (width, bias), size = FORMATS[kind], abs(value)
    power = size.numerator.bit_length() - size.denominator.bit_length()
    power = max(power - (size < Fraction(2) ** power), 1 - bias)
    rounded = round(size / Fraction(2) ** (power - width)) + ((power + bias - 1) << width)
    return min(rounded, (2 * bias + 1) << width) + (value < 0) * ((2 * bias + 2) << width)


def sample(chance: random.Random, around: int) -> np.longdouble:
    """Favours runs of ones and zeros, which test carries and ties."""
    fraction = chance.choice([chance.getrandbits(112), 1 << chance.randrange(112), (1 << 112) - 1, 1])
    fraction &= -1 << chance.choice([0, 0, 59, 88, chance.randrange(112)])
    exponent = min(max(around + chance.choice([0, 1, -1, chance.randint(-130, 130)]), 0), 0x7FFE)
    number = chance.getrandbits(1) << 127 | exponent << 112 | (fraction if exponent else fraction or 1)
    return np.frombuffer(number.to_bytes(16, "little"), np.longdouble)[0]


def checks(pairs: int) -> Iterator[tuple[object, object, object]]:
    """Yields what was computed, the answer, and the right answer."""
    chance = random.Random(1)
    for _ in range(pairs):
        around = chance.choice([16383, 16383, 16383, 16383, 16383 - 1023, 16383 + 1023, 0, 0x7FFE])
        a, b = sample(chance, around), sample(chance, chance.choice([around, 16383]))
        x, y, case = exact(a), exact(b), (hex(bits(a)), hex(bits(b)))
        for function in ARITHMETIC:
            right = function(x, y)
            yield (function, case), bits(function(a, b)), nearest(right) if right else 0
        for function in COMPARISONS:
            yield (function, case), function(a, b), function(x, y)
        for kind in (np.float32, np.float64):
            narrow = a.astype(kind)
            yield (kind, case), bits(narrow), nearest(x, kind)
            if np.isfinite(narrow):
                yield (np.longdouble, narrow), exact(narrow.astype(np.longdouble)), exact(narrow)
        for kind in (np.int32, np.uint32, np.int64, np.uint64):
            limits = np.iinfo(kind)
            whole = chance.choice([limits.min, limits.max, chance.randint(limits.min, limits.max)])
            yield (kind, whole), exact(kind(whole).astype(np.longdouble)), whole
            yield (kind, whole), int(kind(whole).astype(np.longdouble).astype(kind)), whole
            if limits.min <= x <= limits.max:
                yield (kind, case), int(a.astype(kind)), int(x)

    # Zeros, infinities and NaN must behave as they do in a `double`.
    specials = np.array([0.0, -0.0, 2.0, -2.0, math.inf, -math.inf, math.nan])
    for a, b in itertools.product(specials, specials):
        for function in (*ARITHMETIC, *COMPARISONS):
            answer = function(np.longdouble(a), np.longdouble(b))
            yield (function, a, b), str(float(answer)), str(float(function(a, b)))
