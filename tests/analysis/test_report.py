import html
import re
import typing
import urllib.parse
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from analysis.synthetic import (
    comparison,
    make_run,
    scoring,
    with_optimum,
    with_sampled,
    with_states,
)

from outrider.analysis import rankings
from outrider.analysis.report import write_report
from outrider.core.errors import InputError
from outrider.core.spaces import Real, Spaces
from outrider.runs.comparison import Figure, Trial
from outrider.runs.record import Block

EVERY_FIGURE = typing.get_args(Figure)


def failed(error="It became NaN.", **options):
    return make_run([], blocks=(Block(seeds=(3, 4), error=error),), **options)


def page_of(results, folder):
    return write_report(results, folder).read_text("utf-8")


def figure_texts(page):
    images = re.findall(r"src='data:image/svg\+xml,([^']*)'", page)
    drawings = [ElementTree.fromstring(urllib.parse.unquote(image)) for image in images]
    return {text.text for svg in drawings for text in svg.findall(".//{*}text")}


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def test_a_report_holds_every_figure_and_table_and_needs_nothing_else(tmp_path):
    options = {"env": "MountainCar-v0", "loss": 0.5, "update_size": 0.1, "count.overflow": 7}
    first = with_states(scoring([1, 3], importance_weight=0.5, divergence=0.25, **options))
    runs = with_optimum(first, 4), scoring([0, 2], method="b", **options)
    trial = Trial(env="Task", method="dqn", settings={"a.b": 0.25}, score=None, chosen=False)
    page = page_of(comparison(*runs, figures=EVERY_FIGURE, tuning=(trial,)), tmp_path)

    kinds = {*EVERY_FIGURE, "curves", "intervals", "graph", "reward-sums", "successes"} - {"tests"}
    kinds |= {"test-durations", "test-successes", "test-starts"}
    kinds -= {"subgoals", "success", "reach", "impossible", "graphs"}  # no run here has any
    overall = {"improvement", "profiles", "normalised"}
    names = {f"MountainCar-v0-{kind}" for kind in kinds - overall} | overall
    assert names_in(tmp_path / "figures") == {f"Results-{name}.pdf" for name in names}
    assert page.count("<img") == len(names)
    assert set(re.findall(r"""(?:src|href)=["'](#|%23|\w*)""", page)) == {"#", "%23", "data"}
    assert set(re.findall(r'href="#(.*?)"', page)) <= set(re.findall(r' id="(.*?)"', page))
    for fact in ("7 visits a seed found no room", "as few as 2 seeds", "a.b=0.25", "learner.gamma"):
        assert fact in page
    learning = pd.read_csv(tmp_path / "tables/Results-MountainCar-v0-learning.csv")
    assert learning[["greedy_return", "succeeded"]].to_numpy().tolist() == [[2, 2], [1, 1]]
    lengths = pd.read_csv(tmp_path / "tables/Results-MountainCar-v0-lengths.csv")
    assert lengths["length_all"].tolist() == [10, 10]
    assert "dqn & b & 0.75 " in (tmp_path / "tables/Results-improvement.tex").read_text()


def test_sampled_returns_and_shift_appear_only_where_some_run_has_them(tmp_path, no_pdf):
    runs = [with_optimum(scoring([1], method=name), 2) for name in "ab"]
    plain = page_of(comparison(*runs, figures=("shift", "normalised")), tmp_path)
    assert not re.search("sampled return|importance weight|shift", plain, re.IGNORECASE)

    with_sampled(runs[0], [1, 3]).episodes["divergence"] = 0.25
    page = page_of(comparison(*runs, figures=("normalised",)), tmp_path)
    assert {"Sampled return", "Normalised sampled return"} <= figure_texts(page)
    for table, metric, value in (
        ("Task-learning", "sampled_return", 3),
        ("Task-shift", "divergence", 0.25),
        ("normalised", "sampled_return", 1.5),
    ):
        found = pd.read_csv(tmp_path / f"tables/Results-{table}.csv")[metric]
        np.testing.assert_array_equal(found, [value, np.nan])
    assert "Normalised returns." in page
    assert "a & 0.5 & 0.25 & 1.5 & 1 " in (tmp_path / "tables/Results-normalised.tex").read_text()


def test_runs_with_almost_nothing_to_show_neither_crash_nor_warn(tmp_path, no_pdf):
    line = Spaces(2, (Real("unbounded"),))
    options = {"spaces": line, "threshold": None, "grid": None, "cells": 1, "loss": 0.0}
    runs = (
        failed(method="failed", **options),
        make_run([[], []], method="no-episodes", evaluations=False, **options),
        with_states(make_run([[0.0]], method="one-episode", **options)),
    )
    varied = [{"k": 1}, {"k": 2}, {"k": 3}]
    page = page_of(comparison(*runs, varied=varied, figures=EVERY_FIGURE), tmp_path)
    assert "one seed has no interval" in page
    assert "Results-Task-environment.pdf" not in page
    assert not re.search(r">(nan|inf)\b", page)


def test_of_many_entries_the_figures_draw_a_few_and_the_tables_keep_all(
    tmp_path, monkeypatch, no_pdf
):
    for name, limit in {"MAX_DRAWN": 4, "FEATURED": 3, "MAX_PAIRED": 4}.items():
        monkeypatch.setattr(rankings, name, limit)
    runs = [*(scoring([score]) for score in (1, 2, 4, 3)), scoring([0], method="weak")]

    page = page_of(comparison(*runs, varied=[*({"k": k} for k in range(4)), {}]), tmp_path)

    # The first entry, and each method's best.
    assert {text for text in figure_texts(page) if re.fullmatch(r"dqn \(.*\)|weak", text)} == {
        "dqn (k=0)",
        "dqn (k=2)",
        "weak",
    }
    assert "The tables have them all" in page
    assert len(pd.read_csv(tmp_path / "tables/Results-headline.csv")) == 5
    pairs = pd.read_csv(tmp_path / "tables/Results-improvement.csv")
    assert pairs["probability"].tolist() == [0, 0, 0, 1]


def test_failed_and_unfinished_jobs_come_before_the_results(tmp_path):
    waiting = make_run([], method="waiting", blocks=(Block(seeds=(0,)),))
    top = page_of(comparison(failed(), waiting, figures=EVERY_FIGURE), tmp_path).split("<main>")[0]
    assert "dqn on Task, seeds 3, 4</b><pre>It became NaN." in top
    assert "waiting on Task, seed 0</b><pre>Not finished." in top


def test_users_text_stays_text_and_their_matplotlib_settings_stay_theirs(tmp_path, caplog):
    names = ["_$\\x$ <b>&'1.25", "=1+1", "探索\x00"]
    runs = [scoring([-1], method=name, env="../<i>x") for name in names]
    runs.append(failed("<script>", env="../<i>x"))
    with matplotlib.rc_context({"text.usetex": True}):
        before = dict(matplotlib.rcParams.copy().find_all("^(?!backend$)"))
        page = page_of(comparison(*runs, title="<script>", names=("<script>",)), tmp_path)
        assert dict(matplotlib.rcParams.find_all("^(?!backend$)")) == before

    assert not caplog.records
    assert "<script>" not in page
    assert "<i>x" not in page
    assert html.escape(names[0], quote=False).replace("'", "&#39;") in page
    assert {names[0], "探索\N{REPLACEMENT CHARACTER}"} <= figure_texts(page)
    summary = pd.read_csv(tmp_path / "tables/summary.csv")
    assert (summary["method"][1], summary["greedy_return"][1]) == ("'=1+1", -1)
    (latex,) = tmp_path.glob("tables/*-headline.tex")
    assert r"\_\$\textbackslash{}x\$ \textless{}b\textgreater{}\&" in latex.read_text("utf-8")
    assert names_in(tmp_path) == {"report.html", "figures", "tables"}


def test_names_that_differ_only_in_case_get_files_of_their_own(tmp_path):
    write_report(comparison(failed(), names=("a", "A")), tmp_path)
    assert {"a-headline.csv", "A-headline-2.csv"} <= names_in(tmp_path / "tables")


def test_only_an_earlier_reports_files_are_removed(tmp_path):
    page = write_report(comparison(failed(), names=("old",)), tmp_path)
    for name in ("tables/mine.csv", "notes.txt"):
        (tmp_path / name).write_text("mine")
    listing = 'name="outrider-files" content="'
    page.write_text(
        page.read_text("utf-8").replace(listing, f"{listing}tables/../notes.txt "), "utf-8"
    )
    write_report(comparison(failed(), names=("new",)), tmp_path)
    stems = {name.split("-")[0] for name in names_in(tmp_path / "tables")}
    assert stems == {"new", "mine.csv", "summary.csv"}
    assert (tmp_path / "notes.txt").exists()


@pytest.mark.parametrize("name", ["report.html", "tables/summary.csv", "figures"])
def test_someone_elses_file_is_refused_before_anything_is_written(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name.rpartition("/")[2]):
        write_report(comparison(failed()), tmp_path)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]


def test_a_damaged_page_in_the_results_own_folder_is_replaced(tmp_path):
    (tmp_path / "report.html").write_text("cut sho")
    assert "<h1>Title</h1>" in page_of(comparison(failed(), path=tmp_path), tmp_path)
