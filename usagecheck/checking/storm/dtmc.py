"""One question at a time to Storm, on a model built straight from the matrix."""

import functools
import threading
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import stormpy
from stormpy import datastructures, developer, environments, models

from usagecheck.checking.storm.blocks import BlockMatrix

developer.set_log_level(developer.LogLevel.OFF)  # Storm logs to stdout

# Storm translates LTL with Spot, whose decision diagrams are global.
_AUTOMATA = threading.Lock()


@dataclass(frozen=True)
class Query:
    """A formula in Storm's syntax, with the labels and the one reward that it refers to."""

    formula: str
    labels: Mapping[str, np.ndarray] = field(default_factory=dict)  # each broadcasts to (B, n)
    reward: np.ndarray | float | None = None  # broadcasts to (B, n)
    ltl: bool = False

    def select(self, chosen: np.ndarray, shape: tuple[int, int]) -> "Query":
        """The same question about the blocks of a (B,) mask."""
        labels = {name: np.broadcast_to(states, shape)[chosen] for name, states in self.labels.items()}
        reward = None if self.reward is None else np.broadcast_to(self.reward, shape)[chosen]
        return replace(self, labels=labels, reward=reward)


class Dtmc:
    """BlockMatrix as Storm's matrix: of floats, or of rationals if `exact`."""

    def __init__(self, blocks: BlockMatrix, exact: bool = False) -> None:
        self._shape = blocks.shape
        self._number: Any = stormpy.Rational if exact else float
        # Storm fails on some LTL formulas if nothing leads to the last state, so one that only loops is added.
        last = blocks.count * blocks.n
        entries = _rational_rows(blocks) if exact else blocks.probability.tolist()
        builder = datastructures.SparseMatrixBuilder[self._number](
            rows=last + 1, columns=last + 1, entries=len(entries) + 1
        )
        builder.add_next_values(blocks.source.tolist(), blocks.target.tolist(), entries)
        builder.add_next_values([last], [last], [self._number(1)])
        self._matrix = builder.build()

    def check(self, query: Query, eliminate: bool = False) -> np.ndarray:
        """The value in every state, (B, n). Systems are solved by LU, or by state elimination if asked."""
        number, size = self._number, self._shape[0] * self._shape[1] + 1
        labeling = models.StateLabeling(size)
        for name, states in {"init": np.asarray(True), **query.labels}.items():
            labeling.add_label(name)
            labeling.set_states(name, _bits(np.append(np.broadcast_to(states, self._shape), True)))
        rewards = {}
        if query.reward is not None:
            amounts = np.append(np.broadcast_to(query.reward, self._shape), 0.0).tolist()
            amounts = amounts if number is float else list(map(number, amounts))
            rewards["r"] = models.SparseRewardModel[number](optional_state_reward_vector=amounts)
        parts = models.SparseModelComponents[number](
            transition_matrix=self._matrix, state_labeling=labeling, reward_models=rewards
        )
        with _AUTOMATA if query.ltl else nullcontext():
            result = stormpy.model_checking(
                models.SparseDtmc[number](parts), _parsed(query.formula), environment=_environment(eliminate)
            )
        values = result.get_value_vector()
        floats = values if number is float else map(_as_float, values)
        return np.fromiter(floats, float, size - 1).reshape(self._shape)

    def holds(self, formula: str, labels: Mapping[str, np.ndarray]) -> np.ndarray:
        """Where a state formula is true, (B, n) bool."""
        return self.check(Query(f"P=? [ F<=0 ({formula}) ]", labels)) > 0


def _bits(states: np.ndarray) -> Any:
    mostly = 2 * np.count_nonzero(states) > states.size
    bits = datastructures.BitVector(states.size, np.flatnonzero(states != mostly).tolist())
    if mostly:
        bits.complement()
    return bits


def _rational_rows(blocks: BlockMatrix) -> list[Any]:
    """Rows that sum to exactly 1. The largest entry takes up the rounding, which hardly changes it."""
    entries = list(map(stormpy.Rational, blocks.probability.tolist()))
    starts = blocks.row_starts().tolist()
    largest = np.lexsort((-blocks.probability, blocks.source))[starts].tolist()
    for start, end, index in zip(starts, [*starts[1:], len(entries)], largest, strict=True):
        entries[index] = entries[index] + stormpy.Rational(1) - sum(entries[start + 1 : end], entries[start])
    return entries


def _as_float(value: Any) -> float:
    """A finite rational stays finite, however large."""
    return value if isinstance(value, float) else float(min(value, _LARGEST_RATIONAL))


LARGEST = 1e300
_LARGEST_RATIONAL = stormpy.Rational(LARGEST)


@functools.lru_cache(maxsize=4096)
def _parsed(formula: str) -> Any:
    return stormpy.parse_property(formula)


def _environment(eliminate: bool) -> Any:
    """Storm's default solvers iterate, and hang or mislead on chains with small probabilities."""
    environment = environments.Environment()
    if eliminate:
        environment.solver().set_linear_equation_solver_type(environments.EquationSolverType.ELIMINATION)
    else:
        environment.solver().force_exact = True
    return environment
