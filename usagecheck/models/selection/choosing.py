"""Choosing K: patterns must predict held-out users better than fewer do, and be stable."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from usagecheck.models.model import Model
from usagecheck.models.selection.heldout import (
    DEALS,
    FEWEST_HELD_OUT,
    STABLE,
    Contest,
    Halves,
    Trial,
    difference,
)
from usagecheck.models.spec import FitSpec
from usagecheck.progress import Progress, silent
from usagecheck.traces.sample import Sample
from usagecheck.traces.sampling import Budget

LARGEST_AUTO_K = 8
_CLEAR = 2  # standard errors
_SLIGHT = 0.01  # this part of all that patterns gain over one chain is not worth another pattern
_FIRST_STEPS = 230_000  # summed over the first deals
_MOST_DEALS, _MOST_STEPS = 18, 600_000  # for a close call; the steps are summed over its deals
_SLOWER = 5  # a model of steps is, than that of sessions
_LARGE = 0.015  # nats a step
_PLAINLY_STABLE = 0.95
_PATIENCE = 2  # values of K past the one in the lead


@dataclass(frozen=True)
class Candidate:
    """One row of the table that compares K. Likelihoods are in nats for each scored step."""

    K: int
    held_out: float
    behind: float  # the best K's held-out likelihood less this one's
    error: float  # the standard error of `behind`
    stability: float


@dataclass(frozen=True)
class Choice:
    """The comparison. It has no candidates if the cut has too few users to hold any out."""

    K: int
    candidates: tuple[Candidate, ...]
    scored: int  # steps
    left_out: int  # held-out steps that the training users never took

    @property
    def has_patterns(self) -> bool:
        """Whether several patterns clearly predict better than one, be they stable or not."""
        return any(one.behind > _CLEAR * one.error + 1e-9 for one in self.candidates[:1])


class Trials:
    """One model on the halves of one cut. Each K is tried once."""

    def __init__(self, sample: Sample, model: Model, spec: FitSpec, wanted: bool = True) -> None:
        self.possible = wanted and len(sample.users) >= FEWEST_HELD_OUT
        self.sample, self.model, self._spec = sample, model, spec
        self._slowness = _SLOWER if model.unit == "steps" else 1
        self._trials: dict[tuple[int, int], Trial] = {}
        self._prolonged: dict[tuple[int, int], Trial] = {}

    @cached_property
    def halves(self) -> Halves:
        """The more steps, the fewer deals it takes."""
        work = min(self.sample.steps, Budget.HELD_OUT) * self._slowness
        return Halves(self.sample, deals=int(np.clip(round(_FIRST_STEPS / work), 1, DEALS)))

    def trial(self, K: int, variant: int = 0) -> Trial:
        if (K, variant) not in self._trials:
            self._trials[K, variant] = self.halves.trial(self.model, K, self._spec, variant)
        return self._trials[K, variant]

    def steadiest(self, K: int) -> tuple[int, float | None]:
        """The variant of the model to fit K patterns with, and its stability. If none is stable it is the first."""
        if K == 1 or not self.possible:
            return 0, 1.0 if K == 1 else None
        if (plain := self.model.plain_variant) and self.trial(K, plain).stability >= _PLAINLY_STABLE:
            return plain, self.trial(K, plain).stability
        stable = (each for each in range(self.model.variants) if self._settled(K, each).stability >= STABLE)
        variant = next(stable, 0)
        return variant, self._settled(K, variant).stability

    def _settled(self, K: int, variant: int) -> Trial:
        """A close call gets more deals, as far as the time allows."""
        trial = self._prolonged.get((K, variant)) or self.trial(K, variant)
        cost = self.halves.sample.steps * self._slowness
        while trial.is_close and len(trial.agreements) < min(_MOST_DEALS, _MOST_STEPS / cost):
            trial = self._prolonged[K, variant] = self.halves.prolonged(
                trial, self.model, K, self._spec, variant
            )
        return trial

    def contest(self, K: int, rival: Model) -> Contest | None:
        return (
            self.halves.contest(self.trial(K), self.halves.trial(rival, K, self._spec))
            if self.possible
            else None
        )

    def choose(self, progress: Progress = silent) -> Choice:
        """A rich model may explain real patterns away. A plainer one finds false ones, but they gain little."""
        if not self.possible:
            return Choice(1, (), 0, 0)
        choice, other = self._chosen(0, 0.0, progress), self.model.plain_variant
        if choice.K == 1 and other and (second := self._chosen(other, _LARGE, progress)).K > 1:
            return second
        return choice

    def _chosen(self, variant: int, least_gain: float, progress: Progress) -> Choice:
        """Try K = 1, 2, … until two in a row are no better, or up to LARGEST_AUTO_K."""
        steps, scores, enough = self.halves.steps, dict[int, np.ndarray](), 1
        while len(scores) < min(enough + _PATIENCE, LARGEST_AUTO_K):
            K = len(scores) + 1
            progress(f"Trying K={K} on held-out users", 0, 0)
            scores[K] = self.trial(K, variant).scores
            enough = _smallest_good(scores, steps, least_gain)
        stabilities, left = {K: self.trial(K, variant).stability for K in scores}, dict(scores)
        while True:
            chosen = _smallest_good(left, steps, least_gain)
            stabilities[chosen] = self.steadiest(chosen)[1] or 0.0
            if stabilities[chosen] >= STABLE:
                break
            del left[chosen]
        best, scored = max(scores.values(), key=np.sum), round(steps.sum())
        candidates = tuple(
            Candidate(K, float(each.sum()) / max(scored, 1), *difference(best, each, steps), stabilities[K])
            for K, each in scores.items()
        )
        return Choice(chosen, candidates, scored, self.halves.sample.steps - scored)


def _smallest_good(scores: dict[int, np.ndarray], steps: np.ndarray, least_gain: float) -> int:
    """The smallest K that is not clearly behind the best."""
    gaps = {K: difference(max(scores.values(), key=np.sum), each, steps) for K, each in scores.items()}
    slack = max(_SLIGHT * gaps[1][0], least_gain) + 1e-9
    return next(K for K, (behind, error) in gaps.items() if behind <= _CLEAR * error + slack)
