"""The stopping rules of GNN-IRL (Pandian et al., 2025), which are off unless asked for."""

import numpy as np

from outrider.runs.arrays import Arrays
from outrider.runs.record import Protocol


def has_stop_rule(protocol: Protocol) -> bool:
    rules = protocol.stop_return, protocol.stop_bonus, protocol.stop_patience
    return any(rule is not None for rule in rules)


def should_stop(protocol: Protocol, episodes: Arrays, seed: int) -> bool:
    """Whether the seed's last episode was good enough, its bonus is spent, or coverage stalled."""
    rows = np.flatnonzero(episodes["seed"] == seed)
    last, patience = rows[-1], protocol.stop_patience
    if protocol.stop_return is not None and episodes["return"][last] >= protocol.stop_return:
        return True
    bonus = abs(episodes["bonus"][last]) / episodes["length"][last]
    if protocol.stop_bonus is not None and bonus <= protocol.stop_bonus:
        return True
    if patience is None or len(rows) <= patience:
        return False
    return bool(episodes["cells"][last] == episodes["cells"][rows[-1 - patience]])
