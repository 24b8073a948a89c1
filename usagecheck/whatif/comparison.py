"""Every property before and after a scenario, and the difference, taken draw by draw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from usagecheck.checking.checker import Task, draws_of, results_of
from usagecheck.checking.results import Flag, PropertyResult, Results
from usagecheck.checking.values import Counted, Draws, flag
from usagecheck.progress import Progress, silent
from usagecheck.whatif.scenario import Scenario

REMOVED = "removed"  # the note of a value about a view that the scenario takes away
_SAME = 1e-9  # values this close, relatively, differ by rounding alone


@dataclass(frozen=True)
class BeforeAfter:
    """One property. The three have the same rows and columns."""

    before: PropertyResult
    after: PropertyResult
    difference: PropertyResult
    halved: PropertyResult | None = None
    doubled: PropertyResult | None = None

    def removed(self) -> np.ndarray:
        """Which values are about a view that the scenario takes away, (R, K)."""
        return np.asarray(self.after.flags & ~self.before.flags & Flag.NO_DATA > 0)

    def sides(self) -> tuple[PropertyResult, PropertyResult]:
        """Before and after, without the flags of what is removed."""
        return self.before, replace(self.after, flags=self.after.flags * ~self.removed())

    def guesses(self, row: int, k: int) -> list[float]:
        """The values afterwards with the guessed shares halved and doubled, if there are any."""
        values = [float(side.value[row, k]) for side in (self.halved, self.doubled) if side]
        return values if np.isfinite(values).all() else []

    def moved(self) -> np.ndarray:
        """The rows that the scenario affects, most first: by the last column, and thin values behind others."""
        before, after = self.before.value, self.after.value
        with np.errstate(invalid="ignore", divide="ignore"):
            size = np.abs(after - before if self.before.unit == "truth" else self.difference.value)
            if self.before.unit in ("steps", "seconds", "number"):
                size = np.where(np.isinf(size), 1, size / (np.abs(before) + np.abs(after)))
        # A view that goes is worth one row, but not one for each of its pairs.
        alone = len(self.before.varying()) < 2
        size = np.where(self.removed(), np.inf if alone else 1e-12, np.nan_to_num(size))
        thin = self.difference.flags[:, -1] & Flag.THIN
        order = np.lexsort((-size.max(axis=1), -size[:, -1], thin))
        return np.asarray(order[size[order].any(axis=1)])


@dataclass(frozen=True)
class WhatIf:
    """A scenario on one fit."""

    scenario: Scenario
    before: Results
    after: Results
    difference: Results
    # The values afterwards if every guessed share were half or twice as large. None if there is no such share.
    halved: Results | None = None
    doubled: Results | None = None

    def __iter__(self) -> Iterator[BeforeAfter]:
        sides = self.before, self.after, self.difference, self.halved, self.doubled
        return map(BeforeAfter, *(side.properties for side in sides if side))


def compare(
    scenario: Scenario, before: Sequence[Task], after: Sequence[Task], progress: Progress = silent
) -> WhatIf:
    """`after` has the same subjects with their chains changed."""
    first, second = list(draws_of(before, progress)), list(draws_of(after, progress))
    differences = map(_difference, first, second, (questions.units == "truth" for _, questions in before))
    # A difference is no count.
    plain = [(replace(subject, log=None), questions) for subject, questions in before]
    return WhatIf(
        scenario, *map(results_of, (before, before, plain), map(iter, (first, second, differences)))
    )


def _difference(old: Counted, new: Counted, truth: np.ndarray) -> Counted:
    """There is none between truths, between bounds, or between two infinite values."""
    width = min(old.draws.values.shape[1], new.draws.values.shape[1])
    before, after = (Draws(*(array[:, :width] for array in each.draws)) for each in (old, new))
    with np.errstate(invalid="ignore"):
        values = after.values - before.values
    values[np.isfinite(values) & np.isclose(after.values, before.values, rtol=_SAME, atol=0)] = 0
    flags = before.flags | after.flags
    values[(flags & Flag.OVER > 0) | truth[:, None]] = np.nan
    return Counted.none(Draws(values, flags & Flag.THIN | flag(np.isnan(values), Flag.UNDEFINED)))
