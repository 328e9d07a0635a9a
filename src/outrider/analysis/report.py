"""The report: one self-contained page, with its figures as PDF and its tables as CSV and LaTeX."""

from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from outrider.analysis import columns, escaping, notes, rankings, tables
from outrider.analysis.destination import Destination
from outrider.analysis.figures import catalogue
from outrider.analysis.figures.formats import as_pdf, as_url
from outrider.analysis.figures.sheet import WIDTH, house_style
from outrider.analysis.figures.styles import Palette
from outrider.analysis.results import Result, by_env, measure
from outrider.analysis.summary import summary_table
from outrider.runs.comparison import Comparison, Experiment
from outrider.runs.files import slug


class Picture(NamedTuple):
    title: str
    caption: str
    source: str
    width: float
    """As a share of the page's."""


class Section(NamedTuple):
    """An experiment on one environment. Tables and pictures go by their files' names."""

    anchor: str
    env: str
    conditions: str
    caveats: list[str]
    tables: dict[str, tables.Table]
    pictures: dict[str, Picture]


class Chapter(NamedTuple):
    anchor: str
    experiment: Experiment
    headline: dict[str, tables.Table]
    caveats: list[str]
    sections: list[Section]
    pictures: dict[str, Picture]
    normalised: dict[str, tables.Table]
    pairs: dict[str, tables.Table]


def write_report(comparison: Comparison, folder: Path) -> Path:
    """Write `report.html`, `figures/` and `tables/` in `folder`, and return the page's path."""
    destination = Destination(folder, comparison.path)
    manifest, measured = comparison.manifest, measure(comparison)
    everything = [result for _, results in measured for result in results]
    runs = list({result.entry.folder: result for result in everything}.values())
    contents = _Contents(Palette(result.entry.method for result in everything))
    contents.files["tables/summary.csv"] = escaping.csv(summary_table(measured))
    with house_style():
        chapters = [contents.chapter(experiment, results) for experiment, results in measured]
    trials = {"tuning": tables.tuning(manifest.tuning)} if manifest.tuning else {}
    page = _render(
        manifest=manifest,
        chapters=chapters,
        tuning=contents.tables([], trials),
        problems=notes.problems(runs),
        settings=[(notes.run_name(result), notes.settings(result)) for result in runs],
        versions=notes.versions(runs),
        columns=columns.present(columns.ALL, [result.row for result in runs]),
        colour=contents.palette.colour,
        files=contents.files,
    )
    return destination.write(page, contents.files)


class _Contents:
    """Builds the parts of the page, and gathers the files that go with them."""

    def __init__(self, palette: Palette) -> None:
        self.palette = palette
        self.files: dict[str, bytes] = {}
        self._taken: set[tuple[str, str]] = set()

    def chapter(self, experiment: Experiment, results: list[Result]) -> Chapter:
        place, envs = [experiment.name], by_env(results)
        together = [result for group in envs.values() for result in group]
        normalised = tables.normalised(results) if "normalised" in experiment.figures else None
        success = tables.success(results) if "success" in experiment.figures else None
        return Chapter(
            self._unique("anchor", ["experiment", *place]),
            experiment,
            self.tables(place, {"success": success, "headline": tables.headline(together)}),
            notes.experiment_caveats(results),
            [self._section(experiment, env, group) for env, group in envs.items()],
            self._pictures(place, catalogue.across_environments(experiment.figures), results),
            self.tables(place, {"normalised": normalised}),
            self.tables(place, {"improvement": tables.improvement(results)}),
        )

    def tables(
        self, place: list[str], kinds: Mapping[str, tables.Table | None]
    ) -> dict[str, tables.Table]:
        named = {self._unique("table", [*place, k]): table for k, table in kinds.items() if table}
        for name, table in named.items():
            self.files[f"tables/{name}.csv"] = escaping.csv(table.numbers)
            self.files[f"tables/{name}.tex"] = table.latex()
        return named

    def _section(self, experiment: Experiment, env: str, results: list[Result]) -> Section:
        place = [experiment.name, env]
        return Section(
            self._unique("anchor", ["experiment", *place]),
            env,
            notes.conditions(results),
            [note for x in results for note in notes.caveats(x.run, x.entry.label)],
            self.tables(place, tables.for_one_environment(results, experiment.figures)),
            self._pictures(place, catalogue.for_one_environment(experiment.figures), results),
        )

    def _pictures(
        self, place: list[str], painters: catalogue.Painters, results: list[Result]
    ) -> dict[str, Picture]:
        pictures, featured = {}, rankings.featured(results)
        for kind, paint in painters.items():
            drawn = results if kind in catalogue.OF_EVERY_ENTRY else featured
            if drawing := paint(drawn, self.palette):
                figure, name = drawing.figure, self._unique("figure", [*place, kind])
                self.files[f"figures/{name}.pdf"] = as_pdf(figure)
                width = figure.get_figwidth() / WIDTH
                pictures[name] = Picture(drawing.title, drawing.caption, as_url(figure), width)
        return pictures

    def _unique(self, among: str, parts: list[str]) -> str:
        """A safe name that differs from the others even where a file system ignores case."""
        name = stem = "-".join(slug(escaping.printable(part)) for part in parts)
        copies = 1
        while (among, name.casefold()) in self._taken:
            copies += 1
            name = f"{stem}-{copies}"
        self._taken.add((among, name.casefold()))
        return name


def _render(**context: Any) -> bytes:
    folder = resources.files("outrider.analysis")
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (folder / name).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return escaping.printable(environment.get_template("page.html").render(context)).encode()
