"""The report, opened as a file in Chromium, and in the slow suite in Firefox too."""

import base64
import csv
import json
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import numpy as np
import pytest
import toys
from browsers import Chromium, Firefox
from conftest import SMALL, differences
from own_domain import Walk

import manyways as mw
from manyways import asteroids, maze
from manyways.app.cli import app

LABEL = "</script><img src=x onerror=\"console.log('ran')\"> $\\bad{$ javascript:x.y ../x.txt"


@pytest.fixture(scope="module", params=[Chromium, pytest.param(Firefox, marks=pytest.mark.slow)])
def started(request):
    browser = request.param()
    yield browser
    browser.close()


@pytest.fixture
def page(started):
    started.faults.clear()
    yield started
    assert started.faults == []


class Race(Walk):
    """Ends at the finish, which only a drift reaches in time. Seed 0 never does."""

    def step(self):
        row = super().step()
        self.finished = self.place > 12 and self.settings.seed > 0
        return row

    def hand_out(self, folder):
        return replace(super().hand_out(folder), result={"solved": bool(self.finished)})


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    conditions = {"still": {"drift": -1}, LABEL: {"drift": 2}}
    out = tmp_path_factory.mktemp("study")
    return mw.study(
        Race, conditions=conditions, label=LABEL, runs=8, out=out, workers=1, progress=False
    )


def follow_every_link(page, folder):
    """Returns the files that they lead to."""
    files = set()
    for link in map(urlparse, page("$$('a').map(link => link.href)")):
        path = Path(url2pathname(link.path))
        assert link.scheme == "file"
        assert path.stat().st_size
        assert not link.fragment or page(f"!!$('#{link.fragment}')")
        files.add(path.relative_to(folder).as_posix())
    assert page("$$('section:not(.terms)').filter(s => !$('a', s)).map(s => s.innerText)") == []
    return files


@pytest.mark.parametrize("preset", SMALL)
def test_a_page_explains_itself_draws_and_links(page, small_run, preset):
    page.open((folder := small_run(preset)) / "report.html")
    assert "evolved" in page("$('h1').textContent")
    assert page("$('.verdict b').textContent")
    assert page("$$('header > p > b').map(b => b.textContent)") == ["The task.", "The rule."]
    assert page("$$('.curves').length") > 3
    assert page("$$('.curves').every(s => s.plot.axes.every(axis => axis.label))")
    assert page("$$('section').every(s => s.matches('.terms') || $('.note', s).textContent)")
    assert page("$$('.gallery').every(s => look(s).length > 3000)")
    terms = {*page("$$('.terms dt').map(term => term.textContent)")}
    assert terms >= ({"batch", "viable", "seed"} if "mcc" in preset else {"generation", "score"})
    assert ("MTR" in terms) == (preset == "asteroids")
    assert "Show" not in page("$$('td button').map(button => button.textContent)")
    files = follow_every_link(page, folder)
    finds = [path for kind in ("mazes", "levels", "tasks") for path in folder.glob(f"{kind}/*")]
    for path in finds:
        assert {
            f"{path.parent.name}/{path.name}",
            json.loads(path.read_text())["solved_by"],
        } < files
    assert (
        "mcc" in preset or {f"controllers/{p.name}" for p in folder.glob("controllers/*")} < files
    )
    assert (folder / "report.html").stat().st_size < 4_000_000


def test_a_plain_domain_is_told_by_its_name_and_docstring(page, tmp_path):
    page.open(toys.run(toys.archer, tmp_path, generations=5, population=30).report)
    assert page("$('h1').textContent") == "archer: agents, evolved by score"
    assert "The task. Point at a random mark." in page("$('header').innerText")
    assert "beats the first generation's median" in page("$('.verdict b').textContent")
    for title in ("The map of behaviors", "The behaviors that the search met"):
        (scene,) = json.loads(page(f"$('script', part({title!r})).textContent"))[0][1]
        assert {"behavior 0", "behavior 1"} < {shape[4] for shape in scene["shapes"]}
    assert "controllers/agent-6.json" in follow_every_link(page, tmp_path)


def test_tasks_without_pictures_have_a_marked_table_and_its_file(page, tmp_path):
    page.open(toys.run(replace(toys.ranges, draw=None), tmp_path, batches=10).report)
    assert page("$$('tbody tr').map(row => !!$('mark', row)).lastIndexOf(true)") == 0
    assert "report/table-1.csv" in follow_every_link(page, tmp_path)
    with open(tmp_path / "report/table-1.csv", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == page("$$('.rows th').map(cell => cell.textContent)")
    links = page("$$('.rows td:first-child a').map(link => link.getAttribute('href'))")
    assert [row[0] for row in rows] == links != []


def test_a_long_curve_keeps_its_extremes(page, tmp_path):
    page.open(mw.run(Walk, generations=5000, out=tmp_path, progress=False).report)
    steps, shown = page("$('.curves').plot.data")
    values = mw.open(tmp_path).metrics["walk"]
    assert len(steps) < 2000
    assert shown == pytest.approx(values[np.subtract(steps, 1)])
    assert (min(shown), max(shown)) == pytest.approx((values.min(), values.max()))


def test_the_command_repeats_the_run_and_a_link_opens_its_file(
    page, small_run, tmp_path, monkeypatch
):
    folder = shutil.copytree(small_run("maze-novelty"), tmp_path / "first")
    page.open(folder / "report.html")
    assert "green dot" in page("$('header').innerText")
    monkeypatch.chdir(folder)
    app([*shlex.split(page("$('.command').textContent"))[1:], "--threads=1"], standalone_mode=False)
    assert differences(folder, tmp_path / "again") == []
    page.click(".verdict a")
    page.until("location.href.endsWith('controllers/best.json') && !!$('pre')")
    assert '"connections"' in page("$('pre').textContent")


def test_a_curve_reads_out_its_values(page, small_run):
    page.open(small_run("mcc") / "report.html")
    section = page.section("Connections in a network")
    page.hover(f"{section} .u-over")
    page.until(f"$('{section} .u-value').textContent != '30'")
    batch, *values = page(f"$$('{section} .u-value').map(cell => +cell.textContent)")
    with open(small_run("mcc") / "metrics.csv", newline="") as file:
        row = list(csv.DictReader(file))[batch - 1]
    expected = [float(row[f"connections_{name}"]) for name in ("max", "mean", "min")]
    assert values == pytest.approx(expected, rel=1e-3)


def test_a_film_opens_at_its_start_and_says_when_it_has_ended(page, small_run):
    page.open(small_run("mcc-asteroids") / "report.html")
    state = "[$('.gallery input').valueAsNumber, $$('.ended', $('.gallery')).map(e => e.hidden)]"
    assert page(state) == [0, [True] * 3]
    assert "score 0" in page("$('figcaption').textContent")
    last, start = page("+$('.gallery input').max"), page("look($('.gallery'))")
    page(f"slide($('.gallery'), {last - 2})")
    page.click(".gallery .controls button")
    page.until("$('.gallery .controls button').textContent == 'Play'")
    assert page(state) == [last, [False] * 3]
    assert page("look($('.gallery'))") != start


def test_a_packed_film_shows_what_its_frames_hold(page, tmp_path):
    spinner = mw.Search(12, 4, population=1).ask()[0]
    film = asteroids.film(spinner, 0, stride=9, frames=150)
    frames = [  # ten times as large, so that rounding to whole units cannot be seen
        mw.Frame([replace(s, rows=10 * s.rows, width=10 * s.width) for s in f.shapes], f.caption)
        for f in film.frames
    ]
    plain = replace(film, bounds=(0, 0, 10_000, 10_000), frames=frames)

    class Filmed(Walk):
        def hand_out(self, folder):
            return mw.Outcome({}, exhibits=[mw.Gallery("Both", {"": [film, plain]})])

    page.open(mw.run(Filmed, out=tmp_path, progress=False).report)
    assert len(film.frames) > 100
    for moment in (0, 1, 40, 77, 100, 149):
        lit, apart, captions = page(f"""(() => {{
            slide($('.gallery'), {moment});
            const [a, b] = $$('.gallery canvas').map(each => {{
                const pen = new OffscreenCanvas(each.width, each.height).getContext('2d');
                pen.drawImage(each, 0, 0);
                return pen.getImageData(0, 0, each.width, each.height).data;
            }});
            const count = test => a.filter((red, at) => at % 4 == 0 && test(red, b[at])).length;
            return [count(red => red > 100), count((x, y) => Math.abs(x - y) > 120),
                $$('figcaption').map(each => each.textContent)];
        }})()""")
        assert (lit > 300, apart) == (True, 0)
        assert captions[0] == captions[1]


def test_play_steps_through_the_batches_with_whole_paths(page, small_run):
    page.open(small_run("mcc") / "report.html")
    section = page.section("The mazes over time")
    label, look = f"$('{section} output').textContent", f"look($('{section}'))"
    last = page(look)
    page.click(f"{section} .controls button")
    page.until(f"{label} != 'batch 30'")
    assert page(look) != last
    page(f"$('{section} .controls button').click()")  # a pause cuts no path short
    paused, batch = page(look), page(f"$('{section} input').value")
    page(f"(slide($('{section}'), 99), slide($('{section}'), {batch}))")
    assert page(look) == paused
    page(f"$('{section} .controls button').click()")
    page.until(f"{label} == 'batch 30'")
    assert page(look) == last
    page("slide(part('gene by gene'), 0)")
    assert page("$('output', part('gene by gene')).textContent") == "gene 1"


@pytest.mark.parametrize("preset", ["mcc", "mcc-asteroids"])
def test_the_table_has_every_find_sorts_and_plays(page, small_run, preset):
    page.open((folder := small_run(preset)) / "report.html")
    section, run = page.section("and their solvers"), mw.open(folder)
    column = f"$$('{section} tbody tr').map(row => +row.cells[%d].dataset.value)"
    assert page(f"$$('{section} td button').length") == len(run.tasks())
    assert page(f"$('{section} tbody tr mark').textContent") == "hardest"
    hardest = page(f"$('{section} a').href")
    assert page("$('.marked a').href") == hardest
    if preset == "mcc":
        solved = maze.solve_all(run.agents(), run.tasks(), 1) > 0
        assert page(column % 2) == pytest.approx(sorted(solved.mean(axis=0)))
    sizes = sorted(page(column % 1))
    for expected in (sizes, sizes[::-1]):
        page.click(f"{section} th:nth-child(2) button")
        assert page(column % 1) == expected
    page.click(f"{section} tbody tr:last-child button")
    page.until("$('dialog').open && $('dialog input').valueAsNumber > 1")
    assert page("$('dialog a').href") == page(f"$('{section} tbody tr:last-child a').href")
    assert page("look(part('family tree')).length") > 3000


def test_a_link_in_the_enlarged_player_opens_its_file(page, small_run):
    page.open((folder := small_run("mcc")) / "report.html")
    page.click(".gallery .marked button")
    file = folder / page("$('dialog a').getAttribute('href')")
    page.click("dialog a")
    assert page("location.href") == file.as_uri()
    page.until("!!$('pre')")
    assert json.loads(page("$('pre').textContent")) == json.loads(file.read_text())


@pytest.mark.parametrize("preset", [name for name in SMALL if "mcc" in name])
def test_every_row_of_the_table_plays_its_own_find(page, small_run, preset):
    page.open(small_run(preset) / "report.html")
    rows = page("""$$('tbody tr', part('and their solvers')).map(row => {
        $('button', row).click();
        const box = $('dialog'), start = look(box);
        slide(box, $('input', box).max);
        const seen = [$('a', box).href == $('a', row).href, look(box) != start];
        $('.controls button', box).click();
        box.close();
        return seen;
    })""")
    assert rows == [[True, True]] * len(mw.open(small_run(preset)).tasks())


def test_a_picture_is_enlarged_by_keyboard(page, small_run):
    page.open(small_run("mcc") / "report.html")
    page("$('.gallery input').focus()")
    page.press("Tab")
    page.press("Enter")
    assert page("$('dialog canvas').clientWidth > 2 * $('.gallery canvas').clientWidth")
    page.press("Escape")
    assert page("!$('dialog').open && document.activeElement.matches('figure button')")


def test_the_dark_scheme_reaches_the_pictures(page, small_run):
    for dark in (False, True):
        page.open(small_run("mcc") / "report.html", dark=dark)
        back, ink, paper = page(
            """[...['backgroundColor', 'color'].map(
                key => +getComputedStyle(document.body)[key].match(/\\d+/)),
            $('.gallery canvas').getContext('2d').getImageData(0, 0, 1, 1).data[0]]"""
        )
        assert (back < 60, paper < 60, ink > 200) == (dark,) * 3


def test_a_phone_keeps_row_names_controls_and_contents_in_view(page, small_run):
    page.open(small_run("asteroids") / "report.html", 390)
    assert page("document.documentElement.scrollWidth") <= 390
    assert page("document.documentElement.scrollHeight") < 10_000
    left = "$('.rows td').getBoundingClientRect().left"
    before = page(left)
    assert page("($('.rows').scrollLeft = 300, $('.rows').scrollLeft)") > 100
    assert page(left) == pytest.approx(before, abs=1)
    page("scrollBy(0, $('.scenes').getBoundingClientRect().top + 100)")
    assert 0 < page("$('.controls').getBoundingClientRect().top") < 60
    page.click("nav summary")
    page.click("nav li:nth-child(4) a")
    page.until("Math.abs($$('section')[3].getBoundingClientRect().top - 40) < 2")


def test_a_study_leads_with_its_conclusion(page, study):
    page.open(study.report)
    claim = page("$('.verdict').textContent")
    assert f"Solved: {LABEL} did better than still." in claim
    assert "7 of 8 runs, and still has 0 of 8 runs: 88 percentage points" in claim
    assert "p = 0.0014" in claim  # twice 8 choose 7, over 16 choose 7
    kinds = page("$$('section').map(section => section.className)")
    assert kinds[:3] == ["plot", "table", "curves"]
    assert "seed 1 (solved: yes" in page("$('.note', $$('.gallery')[1]).textContent")
    note = page("$('.curves .note').textContent")
    assert "band is one standard deviation" in note
    assert "dashed" in note
    assert page("$('.curves').plot.series.filter(line => line.dash).length") == 1
    assert "(7 ended)" in page("$('.curves .u-legend').textContent")
    figure = base64.b64decode(page("$('.plot img').src").partition(",")[2]).decode()
    assert max(map(float, re.findall(r"<!-- (\d\.\d+) -->", figure))) == 1  # the ticks of a share
    assert {"figures/solved.pdf", "statistics.csv"} < follow_every_link(page, study.folder)


def test_a_studys_figure_is_enlarged_by_keyboard_on_a_phone(page, study):
    page.open(study.report, 390)
    assert page("document.documentElement.scrollWidth") <= 390
    page("$('.plot button').focus()")
    page.press("Enter")
    assert page("$('dialog img').clientWidth > 1.5 * $('section img').clientWidth")


def test_labels_stay_text(page, study, tmp_path):
    (tmp_path / "x.txt").write_text("Outside the run.")
    about = mw.About(*[LABEL] * 4, {LABEL: LABEL})

    class Told(Walk):
        def hand_out(self, folder):
            return replace(super().hand_out(folder), about=about)

    run = mw.run(Told, label=LABEL, out=tmp_path / "run", progress=False)
    for report in (study.report, run.report):
        page.open(report)
        assert page("$('figcaption').textContent") == LABEL
        assert page("$$('img[src=x], a[href*=x\\\\.]').length") == 0
    assert page("['h1', 'h2', 'td', '.terms dd'].map(tag => $(tag).textContent)") == [LABEL] * 4


def test_a_result_shows_its_report_in_a_notebook(page, small_run, tmp_path):
    done = mw.Finished(small_run("gym"), {}, "")
    (tmp_path / "cell.html").write_text(
        f"<meta charset=utf-8><body class=ready>{done._repr_html_()}", "utf-8"
    )
    page.open(tmp_path / "cell.html")
    assert page("$('iframe').srcdoc") == done.report.read_text("utf-8")


def test_old_folders_have_pages(page, tmp_path):
    shutil.unpack_archive(
        Path(__file__).parent / "fixtures/format-1.tar.xz", tmp_path, filter="data"
    )
    page.open(mw.write_report(tmp_path / "mcc-asteroids", progress=False))
    assert page("$$('.gallery, .curves').every(s => look(s).length > 3000)")
    assert "metrics.csv" in follow_every_link(page, tmp_path / "mcc-asteroids")
