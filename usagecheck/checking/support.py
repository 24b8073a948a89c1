"""What the log says about each state: the grounds for "no data" and "thin"."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from usagecheck.chains.chains import Chains
from usagecheck.checking.results import THIN_STEPS, Flag
from usagecheck.checking.values import NO_FLAGS, flag


@dataclass(frozen=True)
class Evidence:
    """Every array is (B, n). A draw shares its chain's row."""

    reachable: np.ndarray  # from an initial state
    no_exit: np.ndarray  # the cut has no step out of the view
    absent: np.ndarray  # nor any step into it
    exits: np.ndarray  # the pattern's steps out of the view
    visits: np.ndarray  # or into it, if those are more
    first_sessions: np.ndarray  # (B, 1) as in `Chains`

    @classmethod
    def of(cls, chains: Chains, initial: np.ndarray) -> "Evidence":
        """Of chain 0."""
        n, support = chains.n_states, np.minimum(chains.support, 1e18)
        entered = np.bincount(chains.target[chains.source != chains.target], minlength=n) > 0
        arrivals = np.bincount(chains.target, support[chains.source] * chains.probability[0], n)
        absent = chains.no_data & ~entered
        rows = chains.reachable(initial), chains.no_data, absent, support, np.maximum(support, arrivals)
        return cls(*(row[None] for row in (*rows, np.array([chains.first_sessions]))))

    @classmethod
    def stack(cls, each: Sequence["Evidence"], repeats: Sequence[int]) -> "Evidence":
        columns = (np.concatenate([getattr(one, field.name) for one in each]) for field in fields(cls))
        return cls(*(np.repeat(column, repeats, axis=0) for column in columns))

    def about(self, views: np.ndarray) -> np.ndarray:
        """The flags, (B, 1), of a value that aims for or counts these states: a fixed (n,) mask."""
        if not views.any():
            return NO_FLAGS
        absent = self.absent[:, views].all(axis=1, keepdims=True)
        thin = self.visits[:, views].sum(axis=1, keepdims=True) < THIN_STEPS
        # A view that is entered but never left traps the chain in a loop that the log does not show.
        thin |= (self.no_exit & self.reachable & ~views).any(axis=1, keepdims=True)
        return np.asarray(flag(absent, Flag.NO_DATA) | flag(thin, Flag.THIN))

    def leaving(self) -> np.ndarray:
        """The flags, (B, n), of a query that starts in each state."""
        return np.asarray(flag(self.no_exit, Flag.NO_DATA) | flag(self.exits < THIN_STEPS, Flag.THIN))
