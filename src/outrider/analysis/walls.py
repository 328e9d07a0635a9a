"""What a maze's walls rule out. Walls include their faces, and the robot counts as a point."""

import numpy as np
from jaxtyping import Bool, Float

from outrider.core.scenery import Scenery

Points = Float[np.ndarray, "points 2"]

# Positions were single precision, so a node on a wall's face may be recorded just off it.
TOUCH = 1e-4
SLACK = 1.01


def obstructed(scenery: Scenery, starts: Points, ends: Points) -> Bool[np.ndarray, " points"]:
    """Whether each segment ends in a wall or off the map, or meets a wall on its way."""
    found = scenery.in_wall(ends) | ~scenery.on_map(ends)
    (left, bottom), (right, top) = np.minimum(starts, ends).T, np.maximum(starts, ends).T
    for wall in scenery.walls:
        for face in np.stack([wall, np.roll(wall, -1, 0)], 1):
            (x0, y0), (x1, y1) = face.min(0) - TOUCH, face.max(0) + TOUCH
            # Besides saving work, the boxes decide for segments in line with the face.
            near = ~found & (left <= x1) & (right >= x0) & (bottom <= y1) & (top >= y0)
            segments, faces = (starts[near], ends[near]), (face[:1], face[1:])
            found[near] = _straddles(*segments, *faces) & _straddles(*faces, *segments)
    return found


def has_route(
    scenery: Scenery, nodes: Points, spacings: Float[np.ndarray, " points"], link: float
) -> bool:
    """Whether unobstructed edges lead from the start to every goal.

    Two nodes are joined within `SLACK` times the larger of their spacings. The start and the goals
    are joined to the nodes within `link`.
    """
    # SciPy is slow to import, and few reports need it.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    one, other = KDTree(nodes).query_pairs(SLACK * spacings.max(), output_type="ndarray").T
    lengths = np.linalg.norm(nodes[one] - nodes[other], axis=1)
    joined = lengths <= SLACK * np.maximum(spacings[one], spacings[other])
    joined &= ~obstructed(scenery, nodes[one], nodes[other])
    edges = coo_array((np.ones(joined.sum()), (one[joined], other[joined])), (len(nodes),) * 2)
    _, components = connected_components(edges, directed=False)

    def entered_from(x: float, y: float) -> set[int]:
        here = np.broadcast_to([x, y], nodes.shape)
        near = np.linalg.norm(nodes - here, axis=1) <= link + TOUCH
        return set(components[near & ~obstructed(scenery, here, nodes)].tolist())

    start = entered_from(scenery.start.x, scenery.start.y)
    return all(start & entered_from(goal.x, goal.y) for goal in scenery.goals)


def _straddles(one: Points, other: Points, start: Points, end: Points) -> np.ndarray:
    """Whether `one` and `other` are not both strictly on one side of the line through the rest."""
    across, up = (end - start).T
    sides = np.array([across * y - up * x for x, y in ((one - start).T, (other - start).T)])
    margin = TOUCH * np.hypot(across, up)
    return (sides.min(0) <= margin) & (sides.max(0) >= -margin)
