"""The values of properties, as a table for each property: a row a case and a column a pattern."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from usagecheck.results.notes import Note, distinct

POPULATION = "population"
CONTRADICTED = "contradicted", "it is from a model that clearly disagrees with the log on this figure"
CONTRADICTED_MARK = "†"
UNCOUNTED = "on a chain", "not counted, but from one Markov chain of all steps, whose user keeps coming back"
EVERYONE = "Everyone"  # what readers see for the population
POINT = 0.01  # of a probability
THIN_STEPS = 10
# The (R, K) fields of a `PropertyResult`.
ARRAYS = (
    "value",
    "low",
    "high",
    "probability",
    "flags",
    "n",
    "contradicted",
)


class Flag:
    """The bits of `PropertyResult.flags`."""

    THIN = 1  # it starts at, aims for or counts a view with under THIN_STEPS steps in the pattern
    OVER = 2  # the true value is larger than this one
    NO_DATA = 4  # NaN: it is about a view that the cut lacks
    UNSOLVED = 8  # NaN: the chain is too ill-conditioned for its size
    UNDEFINED = 16  # NaN: 0/0, inf - inf, or a filter over no states
    NEVER = 32  # infinite: no route leads to the target
    MAY_MISS = 64  # infinite: some routes never lead to the target
    ENDLESS = 128  # infinite: the reward is collected for ever

    MISSING = NO_DATA | UNSOLVED | UNDEFINED
    INFINITE = NEVER | MAY_MISS | ENDLESS


# What each flag is called in tables, and what it means.
FLAG_WORDS = {
    Flag.THIN: ("thin", f"rests on fewer than {THIN_STEPS} visits, sessions or users"),
    Flag.OVER: ("over", "a lower bound: the chain is too ill-conditioned, for its size, to say more"),
    Flag.NO_DATA: ("no data", "the view does not occur in this cut, or in this pattern's sessions"),
    Flag.UNSOLVED: ("unsolved", "the chain is too ill-conditioned, for its size, to give this value"),
    Flag.UNDEFINED: ("undefined", "it is 0/0 or the like, or a filter over no states"),
    Flag.NEVER: ("never reached", "infinite, because no route leads from the start to the target"),
    Flag.MAY_MISS: ("may be missed", "infinite, because some routes from the start never lead to the target"),
    Flag.ENDLESS: ("endless", "infinite, because the reward is collected for ever"),
}


@dataclass(frozen=True)
class Parameter:
    """A `for` variable or a constant, with its value in each row."""

    name: str
    kind: Literal["view", "number"]
    values: tuple[str | bool | int | float, ...]  # (R,)

    def varies(self) -> bool:
        return len(set(self.values)) > 1


@dataclass(frozen=True)
class PropertyResult:
    """One property on K patterns, for each of the R combinations of its parameters."""

    name: str  # its bare name, else its text
    wording: str  # its doc comment, where `{l}` stands for the parameter l; empty without one
    formula: str
    unit: str  # probability, steps, visits, seconds, truth or number
    parameters: tuple[Parameter, ...]
    value: np.ndarray  # (R, K) float64; 1 and 0 for true and false; NaN where flags say it is missing
    low: np.ndarray  # (R, K) the 90% interval; NaN without draws and for truth; may be inf
    high: np.ndarray  # (R, K)
    # (R, K) that a true-or-false property holds; for a mean among those who reached a target, the part who did
    probability: np.ndarray
    flags: np.ndarray  # (R, K) uint8
    n: np.ndarray  # (R, K) what a counted value rests on; NaN for one from the chain
    contradicted: np.ndarray  # (R, K) bool: it is from a model that clearly gets this figure wrong
    patterns: tuple[str, ...]  # (K,) "AP1", …, the population, and any users

    def question(self, row: int | None = None) -> str:
        """The wording for one row. For the whole table, a parameter that varies reads `‹l›`."""
        words = {
            each.name: parameter_text(each.values[row or 0])
            if row is not None or not each.varies()
            else f"‹{each.name}›"
            for each in self.parameters
        }
        words["{"] = "{"  # a brace that is text is written twice
        filled = re.sub(
            r"\{(\{|\w+\})", lambda match: words.get(match[1].rstrip("}"), match[0]), self.wording
        )
        return filled or self.name

    def varying(self) -> list[Parameter]:
        """The parameters that tell its rows apart."""
        return [each for each in self.parameters if each.varies()]

    def uncounted(self) -> np.ndarray:
        """Everyone's values that are from a chain, and so not about real users as they were, (R, K)."""
        return np.asarray(np.isnan(self.n) & ~np.isnan(self.value) & (np.array(self.patterns) == POPULATION))

    def cases(self) -> list[str]:
        """Each row's parameters, as `l=Main;N=50`."""
        return cases_of(self.parameters)

    def of(self, patterns: Collection[str]) -> "PropertyResult":
        """Those of its columns that are among these."""
        kept = [k for k, name in enumerate(self.patterns) if name in patterns]
        tables = {name: getattr(self, name)[:, kept] for name in ARRAYS}
        return replace(self, patterns=tuple(self.patterns[k] for k in kept), **tables)


@dataclass(frozen=True)
class Results:
    """Every property, in the file's order, on the patterns of one fit."""

    patterns: tuple[str, ...]  # (K,) "AP1", …
    properties: tuple[PropertyResult, ...]
    notes: tuple[Note, ...] = ()

    def of(self, patterns: Collection[str]) -> "Results":
        """The properties that were asked of some of these, with their columns alone."""
        properties = tuple(
            each.of(patterns) for each in self.properties if set(each.patterns) & set(patterns)
        )
        return Results(tuple(name for name in self.patterns if name in patterns), properties, self.notes)

    def noting(self, *notes: Note) -> "Results":
        return replace(self, notes=distinct([*notes, *self.notes]))


def cases_of(parameters: Sequence[Parameter]) -> list[str]:
    columns = [[f"{each.name}={parameter_text(v)}" for v in each.values] for each in parameters]
    return list(map(";".join, zip(*columns, strict=True))) if columns else [""]


def parameter_text(value: str | bool | int | float) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class Marks(NamedTuple):
    """What a table's legend must explain."""

    flags: int = 0
    contradicted: bool = False
    partial: bool = False  # a mean among those who arrived
    uncounted: bool = False


def marks_in(shown: Iterable[tuple[PropertyResult, Sequence[int] | np.ndarray]]) -> Marks:
    """In these rows of these properties."""
    found = Marks()
    for result, rows in shown:
        found = Marks(
            found.flags | int(np.bitwise_or.reduce(result.flags[rows], axis=None)),
            found.contradicted or bool(result.contradicted[rows].any()),
            found.partial or (result.unit != "truth" and bool((result.probability[rows] < 1).any())),
            found.uncounted or bool(result.uncounted()[rows].any()),
        )
    return found


def flag_text(flags: int, contradicted: bool = False) -> str:
    """The flags in words, such as `thin; never reached`."""
    words = [word for flag, (word, _) in FLAG_WORDS.items() if flags & flag]
    return "; ".join([*words, CONTRADICTED[0]] if contradicted else words)


def column_title(subject: str) -> str:
    """What readers see for a column."""
    return EVERYONE if subject == POPULATION else subject
