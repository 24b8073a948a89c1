"""Passes over runs of steps. `left` holds, for each place, the steps that remain in its run."""

import numpy as np

from usagecheck.jit import fast_kernel, kernel

NEVER = 2**30  # a distance


@kernel
def distances(stay: np.ndarray, goal: np.ndarray, left: np.ndarray, beyond: bool) -> np.ndarray:
    """The steps from each place to a goal, through places of `stay`. With `beyond`, one follows every run."""
    found, later = np.empty(len(left), np.int32), np.int64(NEVER)
    # The processor cannot guess which way a log goes, so this has arithmetic where it would have branches.
    for back in range(len(left)):
        place, after_run = np.uint64(len(left) - 1 - back), 1 if beyond else NEVER
        is_open, is_last = 1 - np.int64(goal[place]), np.int64(left[place] == 0)
        least = max(is_last * after_run, NEVER - NEVER * np.int64(stay[place])) * is_open
        later = max((later + 1) & -(is_open & (1 - is_last)), least)
        found[place] = np.minimum(later, NEVER)
    return found


@fast_kernel
def earnings(reward: np.ndarray, goal: np.ndarray, left: np.ndarray) -> np.ndarray:
    """The reward from each place until a goal, or else to the end of its run."""
    found, later = np.empty(len(left)), 0.0
    for back in range(len(left)):
        place = np.uint64(len(left) - 1 - back)
        is_open = 1 - np.int32(goal[place])
        later = reward[place] * is_open + later * (is_open & np.int32(left[place] > 0))  # likewise
        found[place] = later
    return found


@kernel
def cut_short(earned: np.ndarray, left: np.ndarray, steps: int) -> None:
    """Turn what is earned until the end of the run into what is earned within so many steps."""
    for place in range(len(left)):
        if left[place] >= steps:
            earned[place] -= earned[place + steps]


@kernel
def add_up(
    sums: np.ndarray,
    values: np.ndarray,
    slots: np.ndarray,
    bounds: np.ndarray,
    places: np.ndarray,
    group: np.ndarray,
) -> None:
    """Add the values at the `places[bounds[slot]:bounds[slot + 1]]` to each slot's row of `sums`, by their `group`."""
    for row in range(len(slots)):
        for index in range(bounds[slots[row]], bounds[slots[row] + 1]):
            sums[row, group[index]] += values[places[index]]


@kernel
def add_up_by_bin(
    sums: np.ndarray,
    values: np.ndarray,
    bins: np.ndarray,
    slots: np.ndarray,
    bounds: np.ndarray,
    places: np.ndarray,
    group: np.ndarray,
) -> None:
    """The same for `sums` (slots, groups, bins). A place whose bin is beyond these is left out."""
    for row in range(len(slots)):
        for index in range(bounds[slots[row]], bounds[slots[row] + 1]):
            if bins[places[index]] < sums.shape[2]:
                sums[row, group[index], np.uint32(bins[places[index]])] += values[places[index]]


@kernel
def looked_up(table: np.ndarray, states: np.ndarray) -> np.ndarray:
    """`table[states]`, for which NumPy would first widen every index."""
    found = np.empty(len(states), table.dtype)
    for place in range(len(states)):
        found[place] = table[np.uint16(states[place])]
    return found


@kernel
def renewal(within: np.ndarray, lengths: np.ndarray, steps: int) -> np.ndarray:
    """f(t) = within(t) + Σ lengths(l) · f(t − l) for each row and t below `steps`. `within` keeps its last value."""
    found = np.empty((len(within), steps))
    for row in range(len(within)):
        for t in range(steps):
            total = within[row, min(t, within.shape[1] - 1)]
            for length in range(1, min(t + 1, lengths.shape[1])):
                total += lengths[row, length] * found[row, t - length]
            found[row, t] = total
    return found
