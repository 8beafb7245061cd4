"""Pictures of networks, up to the limits."""

import json

import numpy as np
import pytest
from reference import grown

import manyways as mw
from manyways.drawing.reel import Drift, Reel, Track, thinned
from manyways.drawing.render import scene_pixels
from manyways.drawing.scene import Scene
from manyways.drawing.shapes import BLUE, Shape
from manyways.neat.genes import Layout

HIDDEN = range(500, 1500)


def rows(scene, kind):
    return np.concatenate([shape.rows for shape in scene.shapes if shape.kind == kind])


def test_a_small_network_shows_every_link_from_left_to_right():
    for network in grown(10, 3, 2):
        scene = network.draw()
        lines = rows(scene, "lines")
        assert len(lines) == network.connections
        assert (lines[:, 0] < lines[:, 2]).all()
        assert len(rows(scene, "discs")) == 3 + 1 + 2 + network.hidden
        assert sum(shape.kind == "text" for shape in scene.shapes) == 3 + 1 + 2


def test_a_huge_network_shows_its_strongest_links_and_says_so(tmp_path):
    network = mw.Search(10_000, 19, population=1).ask()[0]
    genes = network.genes.copy()
    genes["weight"][::95][:2000] = 4
    scene = network.changed(genes).draw()
    assert scene.caption.endswith("strongest 2,000 of 190,019")
    assert {shape.color[:7] for shape in scene.shapes if shape.kind == "lines"} == {BLUE}
    assert (len(rows(scene, "lines")), len(rows(scene, "discs"))) == (2000, 10_020)
    assert len(scene.shapes) < 500
    assert len(json.dumps(scene.as_json())) < 500_000
    scene.save(tmp_path / "huge.png")


@pytest.mark.parametrize("closed", [False, True])
def test_the_deepest_chain_has_a_column_for_each_neuron(closed):
    links = [(500, -1), (0, 1499), *zip(HIDDEN[1:], HIDDEN, strict=False)]
    links += [(500, 1499)] if closed else []
    scene = mw.Network([(*link, 1, 0) for link in links], Layout(1, 1, closed)).draw()
    assert len(set(rows(scene, "discs")[:, 0])) == 1002
    assert len(scene.shapes) < 10


def test_later_shapes_cover_earlier_ones():
    shapes = [Shape("lines", [0, 5, 10, 5], "#000000"), Shape("discs", [5, 5, 2], "#ff0000")]
    pixels = scene_pixels(Scene((0, 0, 10, 10), shapes))
    assert pixels[len(pixels) // 2, pixels.shape[1] // 2].tolist() == [255, 0, 0]


def test_boxes_fill_their_rectangles():
    pixels = scene_pixels(mw.Scene((0, 0, 4, 4), [mw.Shape("boxes", [(0, 0, 1, 2), (3, 3, 1, 1)])]))
    cell = len(pixels) // 4
    dark = pixels[cell // 2 :: cell, cell // 2 :: cell, 0] < 128
    assert np.argwhere(dark).tolist() == [[0, 0], [1, 0], [3, 3]]


@pytest.mark.parametrize("width", [1e-3, 1, 320, 1e6])
def test_a_report_keeps_each_number_to_a_part_of_a_pixel(width):
    rng = np.random.default_rng(0)
    tables = [rng.uniform(-reach, reach, (n, 2)) * width for n in (2, 50) for reach in (1, 100)]
    tables.append(np.array([[np.nan, np.inf], *tables[2]]))
    scene = Scene((0, 0, width, width), [Shape("path", table) for table in tables])
    again = Scene.from_json(json.loads(json.dumps(scene.as_json(), allow_nan=False)))
    for table, shape in zip(tables, again.shapes, strict=True):
        expected = np.where(np.isfinite(table), table, np.nan).ravel()
        assert shape.rows == pytest.approx(expected, abs=width / 1000, nan_ok=True)


@pytest.mark.parametrize("most", [0, 2, 3, 7, 19, 20])
def test_a_thinned_film_is_even_and_keeps_both_ends(most):
    places = np.sort(np.random.default_rng(0).integers(20, size=50))
    rows = np.column_stack([places, np.arange(50), np.ones(50)])
    track = Track(Shape("discs", rows), np.bincount(places, minlength=20))
    drift = Drift(Shape("rings", np.array([[50.0, 95, 0.5, 0, 1, 0, 99]])), 100)
    reel = Reel([drift], [track], list(map(str, range(20))), 2, 37)
    for frames in (thinned(reel, most), thinned(list(reel), most)):
        kept = [int(frame.caption) for frame in frames]
        assert (kept[0], kept[-1]) == (0, 19)
        assert most // 2 < len(kept) <= max(most, 2)
        assert len(set(np.diff(kept[:-1]))) <= 1
        for place, frame in zip(kept, frames, strict=True):
            shown = [row for shape in frame.shapes for row in shape.rows.tolist()]
            ring = [50, (95 + min(2 * place, 37)) % 100, 0.5]
            assert shown == [ring, *rows[places == place].tolist()]


@pytest.mark.parametrize("bounds", [(0, 0, 0, 1), (0, 1, 1, 1), (1, 0, 0, 1), (0, 0, np.nan, 1)])
def test_a_scene_without_room_is_refused(bounds):
    with pytest.raises(mw.InputError, match="bounds are left, top"):
        Scene(bounds, []).as_json()
