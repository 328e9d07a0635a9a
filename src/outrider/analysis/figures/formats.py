"""A figure as a PDF file, and as an image that the page holds within itself."""

import io
import re
import urllib.parse

from matplotlib.figure import Figure

# All anchored on tags, which cannot occur in a user's text once Matplotlib has escaped it.
_COORDINATES = re.compile(r'<path d="[^"]*"|<use [^>]* y="[^"]*"|<text [^>]*>')
_UNUSED = re.compile(r'(?<=<g) id="[^"]*"|(?<=>)\s+(?=<)')


def as_pdf(figure: Figure) -> bytes:
    return _saved(figure, "pdf", {"CreationDate": None})


def as_url(figure: Figure) -> str:
    """An SVG data URL, kept small because a study's page has a hundred.

    It holds no `'` or `&`, so it is safe as it is in an attribute between single quotes.
    """
    svg = _saved(figure, "svg", dict.fromkeys(["Date", "Creator", "Format", "Type"])).decode()
    svg = _COORDINATES.sub(_compact, _UNUSED.sub("", svg[svg.index("<svg") :]))
    return "data:image/svg+xml," + urllib.parse.quote(svg, safe=' "<>/=:;,()+')


def _compact(tag: re.Match[str]) -> str:
    """To a tenth of a point. Without curves in a path, its line commands go without saying."""
    text = " ".join(re.sub(r"(\.\d)\d+", r"\1", tag[0]).split())
    text = re.sub(r' transform="rotate\(-0 [^"]*"', "", text)
    return text if " C " in text or " Q " in text else text.replace(" L ", " ")


def _saved(figure: Figure, kind: str, metadata: dict[str, None]) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, metadata=metadata)
    return file.getvalue()
