"""What a term evaluates to, and how operators and filters carry its flags along."""

from typing import NamedTuple

import numpy as np

from usagecheck.checking.results import Flag
from usagecheck.pctl import operators

NO_FLAGS = np.zeros((), np.uint8)

_TIE = 1e-12  # computed values this close, relatively, compare as equal


class Values(NamedTuple):
    """Both arrays broadcast to (B, n). A number under a flag of `Flag.MISSING` means nothing."""

    numbers: np.ndarray  # float64 or bool
    flags: np.ndarray = NO_FLAGS  # uint8


def flag(where: np.ndarray | np.bool_, bit: int) -> np.ndarray:
    return np.asarray(where * np.uint8(bit))


def without(flags: np.ndarray, bits: int) -> np.ndarray:
    return np.asarray(flags & np.uint8(255 - bits))


def gathered(flags: np.ndarray, states: np.ndarray) -> np.ndarray:
    """The flags of any of these states, (B, 1)."""
    return np.asarray(np.bitwise_or.reduce(np.atleast_2d(flags * states), axis=1, keepdims=True))


def unless_bound(flags: np.ndarray, decided: np.ndarray | np.bool_ = np.False_) -> np.ndarray:
    """What is computed from a mere lower bound is unknown, except where the bound decides it."""
    return np.asarray(without(flags, Flag.OVER) | flag((flags & Flag.OVER > 0) & ~decided, Flag.UNSOLVED))


def applied(name: str, parts: list[Values]) -> Values:
    """An operator of `operators`, state by state."""
    numbers = operators.compute(name, [part.numbers for part in parts])
    if name == "?":
        flags = parts[0].flags | np.where(parts[0].numbers, parts[1].flags, parts[2].flags)
    elif name in operators.COMPARISONS and parts[0].numbers.dtype != bool:
        return _compared(name, *parts)
    else:
        flags = NO_FLAGS
        for part in parts:
            flags = flags | (part.flags if name in ("+", "min", "max") else unless_bound(part.flags))
    if numbers.dtype != bool:
        flags = flags | flag(np.isnan(numbers) & (flags & Flag.MISSING == 0), Flag.UNDEFINED)
    return Values(numbers, flags)


def _compared(name: str, left: Values, right: Values) -> Values:
    tied = np.isclose(left.numbers, right.numbers, rtol=_TIE, atol=0)
    truth = operators.compute(name, [np.where(tied, right.numbers, left.numbers), right.numbers])
    flags = unless_bound(left.flags, left.numbers > right.numbers)
    flags = flags | unless_bound(right.flags, right.numbers > left.numbers)
    return Values(truth, without(flags, Flag.INFINITE))


def reduced(operation: str, operand: Values, states: np.ndarray) -> Values:
    """A filter over a (B, n) mask of states. The result is (B, 1), or (B, n) for argmin and argmax."""
    numbers = np.broadcast_to(operand.numbers, states.shape)
    count = states.sum(axis=1, keepdims=True)
    if operation in ("state", "first"):
        first = states.argmax(axis=1)[:, None]
        flags = np.take_along_axis(np.broadcast_to(operand.flags, states.shape), first, 1)
        wrong = count != 1 if operation == "state" else count == 0
        return Values(np.take_along_axis(numbers, first, 1), flags | flag(wrong, Flag.UNDEFINED))
    flags = gathered(operand.flags, states)
    if operation in ("forall", "exists", "count"):
        hits = (numbers & states).sum(axis=1, keepdims=True)
        return Values({"forall": hits == count, "exists": hits > 0, "count": hits * 1.0}[operation], flags)
    if operation != "sum":
        flags = flags | flag(count == 0, Flag.UNDEFINED)
    if operation in ("sum", "avg"):
        with np.errstate(all="ignore"):
            total = numbers.sum(axis=1, keepdims=True, where=states)
            return Values(total if operation == "sum" else total / count, flags)
    extreme, initial = (np.min, np.inf) if operation.endswith("min") else (np.max, -np.inf)
    best = extreme(numbers, axis=1, keepdims=True, where=states, initial=initial)
    if operation.startswith("arg"):
        return Values(states & np.isclose(numbers, best, rtol=_TIE, atol=0), unless_bound(flags))
    return Values(best, flags)


class Draws(NamedTuple):
    """One subject's values: column 0 is the reported one, and column d + 1 is that of draw d."""

    values: np.ndarray  # (cases, 1 + D) float64; NaN where the flags say it is missing
    flags: np.ndarray  # (cases, 1 + D) uint8


class Counted(NamedTuple):
    """The same for values that were counted on real sessions."""

    draws: Draws
    # (cases,) the users, sessions, visits or steps that each rests on; NaN if it was not counted.
    n: np.ndarray
    arrived: np.ndarray  # (cases,) for a mean among those who reached a target, the part who did; else NaN

    @classmethod
    def none(cls, draws: Draws) -> "Counted":
        return cls(draws, *np.full((2, len(draws.values)), np.nan))


def tidy(values: np.ndarray, flags: np.ndarray) -> None:
    """Leave only the flags that apply: one for a missing value, and a reason only for an infinite one."""
    if not flags.any():
        return
    flags[...] = np.where(np.isinf(values), without(flags, Flag.OVER), without(flags, Flag.INFINITE))
    for bit in (Flag.NO_DATA, Flag.UNSOLVED, Flag.UNDEFINED):
        flags[flags & bit > 0] = bit
    values[flags & Flag.MISSING > 0] = np.nan
