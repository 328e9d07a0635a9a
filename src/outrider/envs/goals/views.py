"""Orthographic views of a MuJoCo robot, drawn without OpenGL, which most servers lack."""

from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from outrider.envs.goals.physics import mujoco

ABOVE = np.eye(3)
FROM_SOUTH = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
FROM_EAST = np.array([[0.0, 1, 0], [0, 0, 1], [1, 0, 0]])


class Camera(NamedTuple):
    axes: np.ndarray
    """The directions that point right, up and at the viewer."""
    centre: np.ndarray
    span: float
    pixels: int

    def pixel(self, point: np.ndarray) -> tuple[float, float]:
        right, up, _ = self.axes @ (point - self.centre) / self.span
        return (0.5 + right) * self.pixels, (0.5 - up) * self.pixels


def view(
    model: Any, data: Any, camera: Camera, walls: np.ndarray, goal: np.ndarray, radius: float
) -> np.ndarray:
    """A square image of the walls (each two corners), the goal, and over them the robot."""
    image = Image.new("RGB", (camera.pixels, camera.pixels), "white")
    draw, scale = ImageDraw.Draw(image), camera.pixels / camera.span
    for wall in walls:
        corners = np.sort([camera.pixel(corner) for corner in wall], 0)
        draw.rectangle(corners.ravel().tolist(), "#555555")
    draw.circle(camera.pixel(goal), radius * scale, "#2a9d5c")
    mujoco.mj_kinematics(model, data)  # a step leaves the geoms where they were before it
    capsules = model.geom_type == mujoco.mjtGeom.mjGEOM_CAPSULE
    limbs = np.flatnonzero(capsules | (model.geom_type == mujoco.mjtGeom.mjGEOM_SPHERE))
    for geom in limbs[np.argsort(data.geom_xpos[limbs] @ camera.axes[2])]:
        thickness, length, _ = model.geom_size[geom]
        half = data.geom_xmat[geom, 2::3] * length * capsules[geom]
        ends = [camera.pixel(data.geom_xpos[geom] + side) for side in (-half, half)]
        # The darker, wider stroke outlines each limb against those behind it.
        for colour, width in ("#0d2c5a", thickness * scale + 1), ("#5b93e6", thickness * scale):
            draw.line(ends, colour, round(2 * width))
            for end in ends:
                draw.circle(end, width, colour)
    draw.rectangle((0, 0, camera.pixels - 1, camera.pixels - 1), outline="#999999")
    return np.array(image)
