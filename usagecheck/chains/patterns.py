"""Patterns as whole chains."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from usagecheck.chains.chains import Chains
from usagecheck.chains.edges import normalised
from usagecheck.markers import START, USE_STOP
from usagecheck.traces.resampling import Resampling
from usagecheck.traces.sample import Sample
from usagecheck.traces.vocabulary import is_screen


def complete(views: tuple[str, ...], source: np.ndarray, target: np.ndarray, phi: np.ndarray) -> Chains:
    """Give exits to the views that have none among the observed edges of `phi` (B, E).

    Where nobody has a second session, `UseStop` opens the next as `(start)` does. Any other view loops.
    """
    no_data = np.bincount(source, minlength=len(views)) == 0
    opening = np.empty(0, np.int64)
    stop = views.index(USE_STOP)
    if no_data[stop]:
        no_data[stop], opening = False, np.flatnonzero(source == 0)
    loops = np.flatnonzero(no_data)
    source = np.concatenate([source, np.full(len(opening), stop), loops]).astype(np.int32)
    target = np.concatenate([target, target[opening], loops]).astype(np.int32)
    phi = np.concatenate([phi, phi[..., opening], np.ones((*phi.shape[:-1], len(loops)))], axis=-1)
    order = np.lexsort((target, source))
    return replace(Chains.over(views, source[order], target[order], phi[:, order]), no_data=no_data)


def with_support(chains: Chains, support: np.ndarray, initial: str | None) -> Chains:
    """The chains of a pattern whose log has so many steps out of each view. They start at `initial`, if given."""
    support, stop = support.copy(), chains.views.index(USE_STOP)
    first = 0.0 if initial else float(support[0] / max(support[0] + support[stop], 1e-300))
    support[stop] = support[stop] or support[0]  # whose exits it borrows
    return replace(
        chains, support=support, initial=chains.views.index(initial or START), first_sessions=first
    )


def pooled_chain(sample: Sample, users: Resampling, initial: str | None) -> Chains:
    """The one chain of all a sample's steps, and then one for each draw of its users."""
    counts, n = sample.counts, len(sample.views)
    by_group = np.zeros((users.weights.shape[1], counts.n_edges))
    for block, which in counts.blocks():
        firsts = np.repeat(users.group[which] * np.int64(counts.n_edges), np.diff(block.offsets))
        np.add.at(by_group.ravel(), firsts + block.edge, block.count.astype(float))
    steps = users.weights @ by_group
    support = np.bincount(counts.source, steps[0], n)
    chains = with_support(
        complete(sample.views, counts.source, counts.target, normalised(steps, counts.source)),
        support,
        initial,
    )
    if sample.sessions is None or sample.sessions.seconds is None:
        return chains
    seconds = sample.sessions.seconds_by_view() / np.maximum(support, 1)
    return replace(chains, seconds=np.tile(seconds * is_screen(sample.views), (len(chains), 1)))


def mixed(patterns: Sequence[Chains], weights: np.ndarray) -> Chains:
    """A user's own chain and its draws: the patterns mixed by a row of `weights` (B, K) for each."""
    dwell = [pattern.seconds[0] for pattern in patterns if pattern.seconds is not None]
    support = np.sum([pattern.support for pattern in patterns], axis=0)
    return replace(
        patterns[0],
        probability=np.einsum("bk,kbe->be", weights, [pattern.probability for pattern in patterns]),
        seconds=weights @ np.array(dwell) if dwell else None,
        support=support,
        first_sessions=float(weights[0] @ [pattern.first_sessions for pattern in patterns]),
    )
