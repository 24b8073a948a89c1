"""From one cut's traces to its fit."""

from dataclasses import replace

import numpy as np

from usagecheck.chains.edges import by_view
from usagecheck.chains.traffic import session_traffic
from usagecheck.models.estimation.likelihood import Likelihood
from usagecheck.models.estimation.posterior import Patience
from usagecheck.models.fit import Fit
from usagecheck.models.matching import Match
from usagecheck.models.model import Estimate
from usagecheck.models.naming import name_patterns
from usagecheck.models.registry import MODELS, model_for
from usagecheck.models.selection.choosing import Trials
from usagecheck.models.selection.heldout import STABLE
from usagecheck.models.spec import FitSpec
from usagecheck.progress import Progress, silent
from usagecheck.traces.counting import cell_seconds
from usagecheck.traces.sample import Sample
from usagecheck.traces.sessions import Sessions
from usagecheck.traces.vocabulary import is_screen
from usagecheck.version import __version__


def fit_patterns(
    whole: Sample,
    K: int,
    spec: FitSpec,
    progress: Progress = silent,
    trials: Trials | None = None,
    quick: bool = False,
) -> Fit:
    """K patterns, the largest share first. `trials` has the sample with very heavy users capped, if they are.

    A `quick` fit does not wait for its sampler's chains to agree.
    """
    trials = trials or Trials(whole, model_for(spec), spec)
    model = trials.model
    progress("Trying the patterns on held-out users", 0, 0)
    variant, stability = trials.steadiest(K)
    patience = Patience.FULL if stability is None or stability >= STABLE else Patience.UNSTABLE
    estimate, weights = model.fit(
        whole, trials.sample, K, spec, variant, Patience.QUICK if quick else patience, progress
    )
    fit = Fit(
        **vars(estimate),
        model=model,
        slice=whole.slice,
        spec=replace(spec, K=(str(K),)),
        version=__version__,
        weights=weights,
        seconds=_seconds(whole, trials.sample, estimate, weights),
        names=(),
        matches=(),
        stability=stability,
        contest=trials.contest(K, MODELS[model.rival]) if model.rival else None,
    )
    fit = replace(fit, names=name_patterns(fit.patterns(), fit.shares, *_sessions_of(fit, whole.sessions)))
    return fit.reordered(np.argsort(-fit.shares, kind="stable"), tuple(map(Match, range(K))))


def _sessions_of(fit: Fit, sessions: Sessions | None) -> tuple[np.ndarray, np.ndarray]:
    """Each pattern's screens a session (K,), and its part of sessions with each view (K, views)."""
    if fit.members is None or sessions is None:
        visits, includes = (
            np.vstack(each) for each in zip(*map(session_traffic, fit.chains(0)), strict=True)
        )
        return visits @ is_screen(fit.views), includes
    n, members, sizes = len(fit.views), fit.members, np.maximum(np.bincount(fit.members, minlength=fit.K), 1)

    def of_block(block: Sessions, which: slice) -> np.ndarray:
        cells = np.repeat(members[which].astype(np.int64) * n, block.lengths) + block.states
        return np.bincount(cells[block.arrivals], minlength=fit.K * n)

    including = np.reshape(sum(sessions.in_blocks(of_block)), (fit.K, n))
    return np.bincount(fit.members, sessions.screens(), fit.K) / sizes, including / sizes[:, None]


def _seconds(whole: Sample, sample: Sample, estimate: Estimate, weights: np.ndarray) -> np.ndarray | None:
    """Each pattern's logged seconds a visit to each view."""
    sessions, K, n = whole.sessions, len(estimate.phi), len(whole.views)
    if sessions is None or sessions.seconds is None or sample.sessions is None:
        return None
    if (members := estimate.own.get("pattern")) is not None:

        def of_block(block: Sessions, which: slice) -> np.ndarray:
            assert block.seconds is not None
            cell = np.repeat(members[which].astype(np.int64) * n, block.lengths) + block.states
            return np.array([np.bincount(cell, each, K * n) for each in (np.nan_to_num(block.seconds), None)])

        seconds, visits = np.reshape(sum(sessions.in_blocks(of_block)), (2, K, n))
        added = visits == 0
    else:
        model = Likelihood(sample.counts, K)
        point = model.pack(estimate.phi, weights)
        seconds, visits = (
            by_view(model.expected_steps(point, each)[0], estimate.source, n)
            for each in (cell_seconds(sample.sessions), None)
        )
        added = np.ones((K, n), bool)
    # A pattern is given one more visit at everyone's mean, unless its own are counted.
    usual = seconds.sum(axis=0) / np.maximum(visits.sum(axis=0), 1e-9)
    return np.asarray((seconds + added * usual) / (visits + added) * is_screen(whole.views))
