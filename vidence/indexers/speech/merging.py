"""Merging ticks that sound alike. The decoder reads every state for every token, and most repeat their neighbour."""

import numpy as np
from numpy.typing import NDArray

_ROUNDS = 10
"""In one round, a slow glide from one sound to another would all be merged."""


def merged_states(states: NDArray[np.float32], count: int) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """The mean of each of `count` runs of states, and each run's length. The runs are chosen by Ward's method."""
    means, lengths = states, np.ones(len(states), np.intp)
    for wanted in np.linspace(len(states), count, _ROUNDS + 1, dtype=int)[1:]:
        gaps = np.diff(means, axis=0)
        costs = np.einsum("ij,ij->i", gaps, gaps) * lengths[1:] * lengths[:-1] / (lengths[1:] + lengths[:-1])
        joining = np.sort(np.argsort(costs)[: len(means) - wanted]) + 1
        runs = joining - np.arange(1, len(joining) + 1)
        staying, grown = np.delete(means, joining, axis=0), np.delete(lengths, joining)
        for run, index in zip(runs.tolist(), joining.tolist(), strict=True):
            grown[run] += lengths[index]
            staying[run] += (means[index] - staying[run]) * float(lengths[index] / grown[run])
        means, lengths = staying, grown
    return means, lengths
