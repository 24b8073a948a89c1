"""How far to trust one fit, and whether its users split into camps."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np

from usagecheck.analysis.evidence import USERS_A_PATTERN
from usagecheck.analysis.fit_checks import Adequacy, assess
from usagecheck.models.estimation.posterior import Posterior
from usagecheck.models.fit import Fit
from usagecheck.models.selection.choosing import LARGEST_AUTO_K, Choice
from usagecheck.models.selection.heldout import FEWEST_HELD_OUT, STABLE
from usagecheck.results.intervals import interval
from usagecheck.results.notes import Note, warning
from usagecheck.results.words import counted
from usagecheck.traces.sample import Sample

_STEPS_A_PARAMETER = 5  # fewer is little data
_DOMINANT = 0.95
_SMALLEST_CAMP = 0.03  # of all users, outside the largest


@dataclass(frozen=True)
class Mixing:
    """Whether users split into camps or mix the patterns: the part of them who keep to one pattern."""

    loyal: float
    low: float
    high: float
    verdict: Literal["camps", "one", "mix", "unclear"]  # "one": most keep to a pattern, but all to the same


@dataclass(frozen=True)
class Diagnosis:
    # None for ready-made counts, and for patterns of sessions, whose figures are counted.
    adequacy: Adequacy | None
    mixing: Mixing | None  # None without draws, stable patterns, or enough users with weights of their own
    notes: tuple[Note, ...]

    @property
    def agrees(self) -> bool:
        return self.adequacy is None or self.adequacy.agrees


def diagnose(fit: Fit, sample: Sample) -> Diagnosis:
    """`sample` is what the fit was made from."""
    adequacy = None if sample.sessions is None or fit.members is not None else assess(sample.sessions, fit)
    own_weights = fit.joint(draws=0) is None
    notes = [
        *_scarcity(fit, sample, own_weights),
        *_unsettled(fit),
        *(_misfits(adequacy) if adequacy else ()),
    ]
    judged = (
        own_weights
        and fit.K > 1
        and fit.is_stable
        and fit.posterior
        and np.isfinite(fit.posterior.loyal).all()
    )
    mixing = _mixing(fit.posterior) if judged else None
    return Diagnosis(adequacy, mixing, tuple(note.on(fit.label) for note in notes))


def choice_notes(choice: Choice) -> Iterator[Note]:
    if not choice.candidates:
        yield warning(
            "few-users",
            f"K cannot be chosen with fewer than {FEWEST_HELD_OUT} users to hold out, so it is 1.",
        )
    elif choice.K == 1 and choice.has_patterns:
        yield warning(
            "none-stable",
            "more patterns predict held-out users better, but no such split is stable, so K is 1. A larger log or "
            "fewer views may give one.",
        )
    elif choice.K == LARGEST_AUTO_K:
        yield warning(
            "largest-k",
            f"more patterns still predict better at K={LARGEST_AUTO_K}, the largest that auto tries. Users differ "
            "in more ways than these patterns show.",
        )


def _mixing(posterior: Posterior) -> Mixing:
    """Judged from the draws, since the posterior mean shrinks weights and EM exaggerates them."""
    loyal = posterior.loyal.sum(axis=1)
    low, high = interval(loyal).tolist()
    if low <= 0.5:
        return Mixing(float(loyal.mean()), low, high, "mix" if high < 0.5 else "unclear")
    others = interval(loyal - posterior.loyal.max(axis=1))[0]
    return Mixing(float(loyal.mean()), low, high, "camps" if others >= _SMALLEST_CAMP else "one")


def _scarcity(fit: Fit, sample: Sample, own_weights: bool) -> Iterator[Note]:
    users, free = len(sample.users), fit.K * (len(fit.source) - len(np.unique(fit.source)))
    if fit.K > 1 and own_weights and users < USERS_A_PATTERN * fit.K:
        wording = (
            "{users} too few to tell {K} patterns apart, so the split between them is largely arbitrary. Use a "
            "smaller K or a wider cut."
        )
        yield warning("few-users", wording, users=f"{users} users are" if users > 1 else "1 user is", K=fit.K)
    elif sample.steps < _STEPS_A_PARAMETER * free or users < USERS_A_PATTERN:
        wording = "there is little data ({steps:,} steps by {users}), so values are rough."
        yield warning("little-data", wording, steps=sample.steps, users=counted(users, "user"))
    if empty := int(np.count_nonzero(fit.shares == 0)):
        wording = "no session belongs to {empty} of the {K} patterns. Use a smaller K, or --K auto."
        yield warning("empty-patterns", wording, empty=empty, K=fit.K)
    elif fit.K > 1 and fit.shares.max() > _DOMINANT and not (fit.members is not None and fit.is_stable):
        wording = "one pattern has {share:.0%} of the {unit}, so the others may be chance. Try --K auto."
        yield warning("dominant-pattern", wording, share=float(fit.shares.max()), unit=fit.model.unit)


def _unsettled(fit: Fit) -> Iterator[Note]:
    if fit.stability is not None and not fit.is_stable:
        wording = (
            "these patterns are unstable: two halves of the users sort only {stability:.0%} of the sessions alike, "
            "and it takes {least:.0%}. Draw no conclusions from them, and try --K auto."
        )
        yield warning("unstable", wording, stability=math.floor(100 * fit.stability) / 100, least=STABLE)
    if not fit.search.converged:
        wording = (
            "EM was still improving when it stopped after {steps:,} iterations. Give a larger --max-iter."
        )
        yield warning("em-stopped", wording, steps=int(fit.search.steps.max()))
    if not fit.posterior.converged:
        wording = (
            "the sampler's chains still disagree after {sweeps:,} sweeps ({agreement}): the log "
            "can be split into {K} patterns in more than one way. The intervals span what the chains found; a "
            "smaller K may be better defined."
        )
        yield warning(
            "chains-disagree",
            wording,
            sweeps=fit.posterior.sweeps,
            agreement=fit.posterior.agreement,
            K=fit.K,
        )
    if fit.contest and fit.contest.verdict == "worse":
        yield warning(
            "rival-better",
            "the admixture predicts held-out users better than switching does, so users seem to differ from each "
            "other more than they change. Read the switches with care, or leave out --switching.",
        )


def _misfits(adequacy: Adequacy) -> Iterator[Note]:
    length, *rates = adequacy.measures
    gaps = (
        [f"{length.simulated:.1f} views long, against {length.observed:.1f} in the log"] if length.off else []
    )
    off = sorted((rate for rate in rates if rate.off), key=lambda rate: -abs(rate.simulated - rate.observed))
    for index, rate in enumerate(off[:2]):
        what = f"reach {{view{index}}}" if rate.view else "have one view"
        gaps.append(f"{rate.simulated:.0%} {what}, against {rate.observed:.0%} in the log")
    if len(off) > 2:
        gaps.append(f"{len(off) - 2} more rates differ")
    if gaps:
        wording = (
            f"sessions simulated from the fit differ ({'; '.join(gaps)}). Such values are marked; --per "
            "session counts them."
        )
        yield warning("misfit", wording, **{f"view{index}": rate.view for index, rate in enumerate(off[:2])})
    if adequacy.memory:
        worst, *others = adequacy.memory
        more = f" The same holds at {counted(len(others), 'more view')}." if others else ""
        wording = (
            "the step before matters at {view}: {chance:.0%} go on to {after} after {before}, and {otherwise:.0%} "
            f"otherwise.{more} Patterns look at the current view only, so longer routes through it are approximate."
        )
        yield warning("memory", wording, **asdict(worst))
