"""MuJoCo, and the models that Gymnasium ships for it, as trees to edit."""

import importlib
from importlib import resources
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import gymnasium
import numpy as np

try:
    mujoco: Any = importlib.import_module("mujoco")
except ImportError as error:
    raise gymnasium.error.DependencyNotInstalled(
        "The Ant and the Reacher need MuJoCo. Run: pip install 'outrider[mujoco]'"
    ) from error


def shipped(name: str) -> Element:
    """Gymnasium's model of this name."""
    path = resources.files(gymnasium) / "envs" / "mujoco" / "assets" / f"{name}.xml"
    return ElementTree.fromstring(path.read_bytes())


def edit(tree: Element, path: str, **attributes: Any) -> None:
    """Set attributes of every element at `path`."""
    for element in tree.iterfind(path):
        element.attrib.update(_written(attributes))


def add(tree: Element, path: str, tag: str, **attributes: Any) -> Element:
    """Give the one element at `path` a child."""
    (parent,) = tree.iterfind(path)
    return ElementTree.SubElement(parent, tag, _written(attributes))


def add_wall(tree: Element, path: str, low: Any, high: Any, **attributes: Any) -> None:
    centre, half = np.add(high, low) / 2, np.subtract(high, low) / 2
    add(
        tree,
        path,
        "geom",
        type="box",
        pos=centre,
        size=half,
        contype=1,
        conaffinity=1,
        **attributes,
    )


def remove(tree: Element, *paths: str) -> None:
    for path in paths:
        for parent in tree.findall(f"{path}/.."):
            for element in set(parent) & set(tree.findall(path)):
                parent.remove(element)


def simulation(tree: Element) -> tuple[Any, Any]:
    """MuJoCo's model and data."""
    model = mujoco.MjModel.from_xml_string(ElementTree.tostring(tree, "unicode"))
    return model, mujoco.MjData(model)


def _written(attributes: dict[str, Any]) -> dict[str, str]:
    return {name: " ".join(map(str, np.ravel(value))) for name, value in attributes.items()}
