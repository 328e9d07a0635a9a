"""Pickling for other processes, with the classes and functions that users defined."""

import dataclasses
import io
import sys
from collections.abc import Callable
from typing import Any

import cloudpickle


def pickled(thing: Any) -> bytes:
    with io.BytesIO() as file:
        _Pickler(file).dump(thing)
        return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    """Cloudpickle makes an empty class and then fills it. Equinox reads a module's fields when
    its class is made, and so would drop every one of them from the pytree."""

    def reducer_override(self, obj: Any) -> Any:
        reduced: Any = super().reducer_override(obj)
        module = getattr(sys.modules.get("equinox"), "Module", ())
        if reduced is NotImplemented or not (isinstance(obj, type) and issubclass(obj, module)):
            return reduced
        own = vars(obj).get("__annotations__", {})
        fields = (field for field in dataclasses.fields(obj) if field.name in own)
        static = {field.name: field.metadata.get("static", False) for field in fields}
        make, arguments, *rest = reduced
        return _with_fields, (make, static, *arguments), *rest


def _with_fields(make: Callable[..., type], static: dict[str, bool], *arguments: Any) -> type:
    import equinox as eqx

    fields = {name: eqx.field(default=None, static=x, kw_only=True) for name, x in static.items()}
    kind, name, bases, namespace, *rest = arguments
    annotations = {"__annotations__": dict.fromkeys(fields, Any)}
    return make(kind, name, bases, namespace | fields | annotations, *rest)
