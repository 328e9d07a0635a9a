"""Large arrays without their pages of zeros: replay and graphs are mostly empty for much of a run.

Compression alone would leave the zeros to be copied between processes and scanned at every save.
"""

import numpy as np

from outrider.runs.arrays import Arrays

PAGE = 1024
LARGE = 64 * PAGE
_PIECES = "#pages", "#used", "#rest", "#shape"


def paged(arrays: Arrays) -> Arrays:
    kept = {}
    for name, array in arrays.items():
        if array.size < LARGE:
            kept[name] = array
            continue
        body, rest = np.split(array.ravel(), [array.size // PAGE * PAGE])
        pages = body.reshape(-1, PAGE)
        used = np.bitwise_or.reduce(pages.view(np.uint64), axis=1) > 0  # as bits, so -0.0 is kept
        pieces = pages[used], used, rest, np.array(array.shape)
        kept |= {name + suffix: piece for suffix, piece in zip(_PIECES, pieces, strict=True)}
    return kept


def unpaged(kept: Arrays) -> Arrays:
    arrays = {name: array for name, array in kept.items() if not name.endswith(_PIECES)}
    for name in (key.removesuffix("#pages") for key in kept if key.endswith("#pages")):
        pages, used, rest, shape = (kept[name + suffix] for suffix in _PIECES)
        arrays[name] = np.zeros(shape, pages.dtype)
        body, tail = np.split(arrays[name].ravel(), [len(used) * PAGE])
        body.reshape(-1, PAGE)[used], tail[:] = pages, rest
    return arrays
