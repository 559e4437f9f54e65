"""When each token was said, from where the decoder's attention fell."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

_SMOOTHING_TICKS = 7


def starting_ticks(attention: NDArray[np.float32]) -> list[int]:
    """`attention` is heads by tokens by ticks."""
    shares = attention / (attention.sum(axis=2, keepdims=True) + 1e-20)
    standing = (shares - shares.mean(axis=1, keepdims=True)) / (shares.std(axis=1, keepdims=True) + 1e-20)
    padded = np.pad(standing.mean(axis=0), ((0, 0), (_SMOOTHING_TICKS // 2,) * 2), "reflect")
    return _best_path(np.median(sliding_window_view(padded, _SMOOTHING_TICKS, axis=1), axis=2))


def _best_path(gain: NDArray[np.float32]) -> list[int]:
    """Dynamic time warping, a row at a time: the column at which the path of most gain enters each row."""
    totals = gain.cumsum(axis=1, dtype=np.float64)
    best, entries = totals[0], []
    for row, total in zip(gain[1:], totals[1:], strict=True):
        diagonal = np.concatenate([[-np.inf], best[:-1]])
        entering = np.maximum(best, diagonal) - (total - row)
        entries.append((entering, diagonal > best))
        best = total + np.maximum.accumulate(entering)
    starts, end = [], gain.shape[1] - 1
    for entering, stepped in reversed(entries):
        starts.append(int(entering[: end + 1].argmax()))
        end = starts[-1] - int(stepped[starts[-1]])
    return [0, *reversed(starts)]
