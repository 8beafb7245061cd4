"""The report, in a real browser."""

import shutil

import pytest
from conftest import SMALL
from own_domain import Walk
from playwright.sync_api import sync_playwright

import manyways as mw

PICTURE = "box => [...box.querySelectorAll('canvas')].map(canvas => canvas.toDataURL()).join()"


@pytest.fixture
def visit():
    """Opens a file; the test then fails on any console message, error or network request."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page()
        faults = []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("file:", "data:")) or faults.append(request.url)
            ),
        )
        yield lambda path: page.goto(path.as_uri()) and page
        assert faults == []


def picture(gallery):
    return gallery.evaluate(PICTURE)


def test_every_report_draws_and_plays(visit, small_run):
    for preset in SMALL:
        page = visit(small_run(preset) / "report.html")
        assert page.locator(".chart canvas").count() > 3
        for gallery in page.locator(".gallery").all():
            still = picture(gallery)
            assert len(still) > 3000
            if gallery.locator("button").is_visible():
                gallery.locator("button").click()
                page.wait_for_function(
                    f"([box, still]) => ({PICTURE})(box) != still",
                    arg=[gallery.element_handle(), still],
                )
                gallery.get_by_text("Pause").click()


def test_sliders_step_through_time_and_genes(visit, small_run):
    page = visit(small_run("mcc") / "report.html")
    for title, first in (("The mazes over time", "batch 0"), ("A maze, gene by gene", "gene 1")):
        gallery = page.locator(".gallery", has_text=title)
        last = picture(gallery)
        gallery.locator("input").fill("0")
        assert gallery.locator("output").inner_text() == first
        assert picture(gallery) != last


def test_labels_stay_text(visit, tmp_path):
    label = "</script><img src=x onerror=\"console.log('ran')\"> $\\bad{$"
    run = mw.run(Walk, label=label, out=tmp_path / "run", progress=False)
    study = mw.study(
        Walk, sweep={"label": [label, "b"]}, runs=2, out=tmp_path / "study", progress=False
    )
    for report in (run.report, study.report):
        page = visit(report)
        assert page.locator("figcaption").first.inner_text() == label
        assert page.locator("img[src=x]").count() == 0
