"""Expected rewards in every state, with the reason for each infinite one."""

import numpy as np

from usagecheck.checking.results import Flag
from usagecheck.checking.storm.solver import Solver
from usagecheck.checking.values import Values, flag, gathered, unless_bound

_EVERYWHERE = np.asarray(True)


def until(solver: Solver, reward: np.ndarray, goal: np.ndarray) -> Values:
    numbers, flags = solver.reward_until(reward, goal)
    infinite = np.isinf(numbers)
    if infinite.any():
        reached = solver.can_reach(_EVERYWHERE, goal)
        flags = flags | flag(infinite & reached, Flag.MAY_MISS) | flag(~reached, Flag.NEVER)
    return Values(numbers, flags)


def total(solver: Solver, reward: np.ndarray, steps: int | None) -> Values:
    if steps is not None:
        return Values(solver.accumulated(reward, steps))
    numbers, flags = solver.reward_until(reward, ~solver.can_reach(_EVERYWHERE, reward > 0))
    return Values(numbers, flags | flag(np.isinf(numbers), Flag.ENDLESS))


def long_run(solver: Solver, reward: np.ndarray) -> Values:
    """The average reward a step, built from solves whose accuracy `Solver` can vouch for.

    In a closed class it is the reward of a round trip from one state, over the trip's length. Any other
    state gets the value of the class in which it ends up.
    """
    anchors, steps = solver.round_trips
    earned = solver.reward_until(reward, anchors)
    trip_reward = reward + solver.after(earned.numbers, 1)
    gain = anchors * trip_reward / (1 + solver.after(steps.numbers, 1))
    flags = gathered(earned.flags | steps.flags, _EVERYWHERE)
    if (anchors.sum(axis=1) == 1).all():
        return Values(np.broadcast_to(gain.sum(axis=1, keepdims=True), gain.shape), unless_bound(flags))
    arrival = solver.reward_until(solver.after(gain, 1), anchors)
    return Values(np.where(anchors, gain, arrival.numbers), unless_bound(flags | arrival.flags))
