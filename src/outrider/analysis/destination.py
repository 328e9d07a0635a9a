"""Putting a report in a folder without harming what else is there.

The page lists the files that were written with it, which is how a later report knows them.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from outrider.core.errors import InputError
from outrider.runs.files import write_atomically

PAGE = "report.html"

_LISTING = re.compile(rb'<meta name="outrider-files" content="([^"]*)">')
_REPORT_FILE = re.compile(r"figures/[\w+-]+\.pdf|tables/[\w+-]+\.(csv|tex)")


class Destination:
    """Refuses at once a folder whose page is someone else's, unless it is the results' own."""

    def __init__(self, folder: Path, results: Path | None) -> None:
        for path in (folder, folder / "figures", folder / "tables"):
            if path.exists() and not path.is_dir():
                raise InputError(f"{path} is a file, and the report needs a folder there.")
        self._folder, self._page = folder, folder / PAGE
        self._own = results is not None and folder.resolve() == results.resolve()
        listing = _LISTING.search(self._page.read_bytes()) if self._page.is_file() else None
        listed = listing[1].decode(errors="replace").split() if listing else []
        self._earlier = set(filter(_REPORT_FILE.fullmatch, listed))
        self._refuse_foreign([] if listing else [PAGE])

    def write(self, page: bytes, files: dict[str, bytes]) -> Path:
        self._refuse_foreign(files.keys() - self._earlier)
        # In this order, whatever a crash leaves behind is on the list of the page that it leaves.
        for name in self._earlier - files.keys():
            (self._folder / name).unlink(missing_ok=True)
        for name, content in ({PAGE: page} | files).items():
            write_atomically(self._folder / name, content)
        return self._page

    def _refuse_foreign(self, names: Iterable[str]) -> None:
        for path in (self._folder / name for name in sorted(names)):
            if path.exists() and not self._own:
                raise InputError(f"{path} is not from an Outrider report. Choose another folder.")
