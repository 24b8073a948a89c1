"""`--per auto`: the paper's model where the log bears it out, and otherwise patterns of sessions."""

import numpy as np

from usagecheck.analysis.evidence import USERS_A_PATTERN
from usagecheck.analysis.fit_checks import Adequacy, Measure, assess
from usagecheck.models.fitting import fit_patterns
from usagecheck.models.per_step import PerStep
from usagecheck.models.registry import MODELS
from usagecheck.models.selection.choosing import Trials
from usagecheck.models.selection.heldout import FEWEST_HELD_OUT, Halves
from usagecheck.models.spec import FitSpec
from usagecheck.results.notes import Note, info
from usagecheck.traces.sample import Sample

PER_SESSION = "per-session"  # the code of the note that says why

_STEPS = 40_000  # that the decision is made on
_K, _LARGE_K = 4, 8
_FAR = 0.15  # a rate that is off by more is not for want of patterns
_BETTER = 0.003  # nats a step
_QUICK = FitSpec(per="step", restarts=16, max_iter=60)


def against_steps(sample: Sample) -> Note | None:
    """Why a whole log needs patterns of sessions; None if it does not. Nothing but the log has a say."""
    halves = Halves(sample, _STEPS, deals=1)
    K = int(np.clip(len(halves.sample.users) // USERS_A_PATTERN, 1, _K))
    checks = _checks(halves.sample, K)
    reason, data = _contradiction(checks)
    is_near_miss = reason and K == _K and all(_gap(each) < _FAR for each in checks.measures)
    if (is_near_miss or not reason) and _sessions_predict_better(halves, K):
        reason = reason or "predicts held-out users worse"
    elif is_near_miss:  # this fit is the slowest step, so it comes last
        reason, data = _contradiction(_checks(halves.sample, _LARGE_K))
    wording = (
        f"Patterns hold for whole sessions, because the paper's model {reason}. --per step gives the paper's."
    )
    return info(PER_SESSION, wording, **data) if reason else None


def _sessions_predict_better(halves: Halves, K: int) -> bool:
    if len(halves.sample.users) < FEWEST_HELD_OUT:
        return False
    session, step = (
        max(
            (halves.trial(MODELS[name], size, FitSpec()) for size in {1, K}),
            key=lambda each: each.scores.sum(),
        )
        for name in ("session", "step")
    )
    contest = halves.contest(session, step)
    return contest.verdict == "better" and contest.own - contest.rival > _BETTER


def _checks(sample: Sample, K: int) -> Adequacy:
    assert sample.sessions is not None
    return assess(
        sample.sessions,
        fit_patterns(sample, K, _QUICK, trials=Trials(sample, PerStep(), _QUICK, False), quick=True),
    )


def _gap(measure: Measure) -> float:
    gap = abs(measure.simulated - measure.observed) / (measure.observed if measure.kind == "length" else 1)
    return gap if measure.off else 0.0


def _contradiction(checks: Adequacy) -> tuple[str, dict[str, str]]:
    """The plainest, as a template and its data."""
    worst = max(checks.measures, key=_gap)
    if worst.off and worst.kind == "length":
        return f"gives {worst.simulated:.1f} screens a session where the log has {worst.observed:.1f}", {}
    if worst.off:
        what = "reach {view}" if worst.view else "end after one screen"
        return f"has {worst.simulated:.0%} of sessions {what} where the log has {worst.observed:.0%}", {
            "view": worst.view
        }
    if checks.memory:
        return "cannot express that the way on from {view} depends on the screen before", {
            "view": checks.memory[0].view
        }
    return "", {}
