"""A Ray worker's side: a station in an actor's process."""

import gc
import pickle
from importlib import metadata

from outrider.core.errors import InputError
from outrider.studies.own_modules import Source, install


class Actor:
    def __init__(self, version: str, sources: dict[str, Source]) -> None:
        if (installed := metadata.version("outrider")) != version:
            raise InputError(f"It has Outrider {installed}, and the caller has {version}.")
        gc.disable()  # until `configure`, as in a worker process
        from outrider.studies.station import Station, configure

        configure()
        install(sources)
        self._station = Station()

    def answer(self, request: bytes) -> bytes:
        # As bytes, since Ray's arrays are views of its store, which ends with the connection.
        return pickle.dumps(self._station.answer(request))
