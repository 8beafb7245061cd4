"""Maze files that could be read in two ways, and the start, goal and wall that settle them."""

import numpy as np
import pytest
from conftest import manyways
from PIL import Image, ImageDraw, ImageOps
from test_maze_import import ART, EXPECTED, RAILS, ROWS, joined, painted, tile_layer, tiled_map

import manyways as mw
from manyways import maze
from manyways.maze.cells import route_figures

BARE = ART.replace("S", " ").replace("G", " ")
PLACES = {"start": (1, 1), "goal": "5, 3"}
OPEN = "S.#..\n..##.\n.....\n#...G\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name=None, **legend):
        path = tmp_path / (name or ("maze.txt" if isinstance(content, str) else "maze.png"))
        path.write_text(content, "utf-8") if isinstance(content, str) else content.save(path)
        return maze.load(path, **legend)

    return read


def swapped(old, new, text=ART):
    return text.translate(str.maketrans(old, new))


def colored(**colors):
    colors = {"wall": (0, 0, 0), "floor": (255,) * 3, "S": (0, 200, 0), "G": (220, 0, 0)} | colors
    kinds = [[{"#": "wall", " ": "floor"}.get(tile, tile) for tile in row] for row in ROWS]
    pixels = np.uint8([[colors[kind] for kind in row] for row in kinds])
    return Image.fromarray(pixels.repeat(10, 0).repeat(10, 1))


def inverted():
    picture = ImageOps.invert(painted(BARE, 2, 30, margin=9))
    ImageDraw.Draw(picture).ellipse((21, 21, 31, 31), "green")
    ImageDraw.Draw(picture).ellipse((85, 53, 95, 63), "red")
    return picture


BOXES = """\
┌───┬───────────┐
│ S │           │
│   ╵   ┌───╴   │
│       │ G     │
├───╴   └───────┤
│               │
└───────────────┘
"""


@pytest.mark.parametrize(
    "content",
    [
        swapped("#SG", "%AB"),
        joined(swapped("# G", "XOF"), ","),
        joined(swapped(" #SG", "0123"), "e+00|", "e+00"),
        swapped("SG", "pg", RAILS).replace("\n", "  \n"),
        BOXES,
        "7 9\n" + ART,
        colored(floor=(144, 238, 144)),
        colored(floor=(255, 182, 193)),
    ],
    ids=range(8),
)
def test_what_is_plain_needs_no_legend(content, read):
    assert read(content).key == EXPECTED.key


TWO_LAYERS = tile_layer("walls", 0, 1) + tile_layer("collision", 1, 1)
THREE_TILES = f"""<layer name="all" width="9" height="7"><data encoding="csv">{
    ",".join(swapped(" #SG", "1217").replace(chr(10), ""))
}</data></layer>"""


@pytest.mark.parametrize(
    ("content", "asked", "legend"),
    [
        (BARE, "start", PLACES),
        (swapped("#SG", "%P."), "goal", {"goal": "."}),
        (swapped("SG", "@$"), "wall", {"start": "@", "goal": "$"}),
        (ART.replace("#       #", "#  E    #"), "goal", {"goal": "g", "wall": "#"}),
        (
            "type octile\nmap\n" + swapped("# ", "T.", BARE).replace("T", "@", 3),
            "wall",
            PLACES | {"wall": ["T", "@"]},
        ),
        (joined(swapped(" ", "0", BARE), " ").replace("#", "-1"), "wall", PLACES | {"wall": -1}),
        (swapped("SG", "  ", RAILS), "start", {"start": (2, 1), "goal": (10, 3)}),
        (str([[int(tile == "#") for tile in row] for row in ROWS]), "start", PLACES),
        (tiled_map(TWO_LAYERS), "wall", {"wall": "Walls"}),
        (tiled_map(tile_layer("a", 3, 3) + tile_layer("b", 0, 1)), "wall", {"wall": "b"}),
        (tiled_map(THREE_TILES), "wall", {"wall": "all, 2"}),
        (tiled_map(tile_layer("walls", 0, 1), ""), "goal", PLACES),
        (tiled_map(tile_layer("walls", 0, 1)).replace("Start", "Hero"), "start", {"start": "hero"}),
        (painted(BARE, 10, 10), "start", {"start": (15, 15), "goal": (55, 35)}),
        (colored(S=(0, 0, 255)), "start", {"start": "blue"}),
        (inverted(), "wall", {"wall": "white"}),
        (colored(wall=(190, 190, 190)), "wall", {"wall": "#bebebe"}),
    ],
    ids=range(17),
)
def test_a_refusal_names_the_argument_that_settles_it(content, asked, legend, read):
    with pytest.raises(mw.InputError, match=rf"give {asked} \(--{asked}, .*legend\.{asked}\)"):
        read(content)
    assert read(content, **legend).key == EXPECTED.key


@pytest.mark.parametrize(
    ("content", "legend", "message"),
    [
        (ART, {"start": "Q"}, "no floor is marked 'Q'"),
        (ART, {"start": (0, 0)}, "the start lies in a wall"),
        (ART, {"goal": (-1, 1)}, "the goal lies outside"),
        (ART, {"wall": "T"}, "no tile is 'T'"),
        ("[1,1,1]\n[2,0,3]\n[1,1,1]", {"wall": 1} | PLACES | {"goal": (0, 1)}, "not a known tile"),
        ("9 9\n50 50\n0 30 30 30", {"start": "S"}, "has no marks"),
        (colored(), {"wall": "bleck"}, "as a name or as #rrggbb"),
        (colored(), {"goal": "blue"}, "no single dot"),
        (colored(wall=(200, 0, 0)), {}, "no single dot of the goal's color"),
        (tiled_map(TWO_LAYERS), {"wall": "wals"}, r"\['walls', 'collision'\]"),
        (tiled_map(THREE_TILES), {"wall": 9}, r"the tiles \[1, 2, 7\]"),
        ("# 1\n" + ART, {}, "line 1 has 3 tiles"),
        (ART[:-4], {}, "line 7 has 6 tiles"),
        (ART.replace("#       #", "#     #"), {}, "line 6 has 7 tiles"),
        (",,,,\n" + joined(OPEN, ",").replace(".", ""), {}, "line 1 is blank"),
        (",,\n,#,#\n#,#,S\n,G,#\n#,#,\n", {}, "line 1 is blank"),
        (joined(OPEN, ",", ",").replace(".", ""), {}, "a column is blank"),
        (joined(ART, ",").replace("\n", "\n,,,,,,,,\n", 1), {}, "line 2 is blank"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_what_does_not_add_up_is_refused(content, legend, message, read):
    with pytest.raises(mw.InputError, match=message):
        read(content, **legend)


def test_a_row_of_floor_is_a_row_however_floor_is_written(read):
    key, table = read(OPEN).key, joined(OPEN, ",")
    assert read(OPEN).goal == (144, 112)
    digits = swapped("#SG", "123", table)
    for text in (table.replace(".", ""), table.replace(".", "0"), digits.replace(".", "")):
        assert read(text).key == key
    assert read(OPEN.replace(".", " ")).key == key


def test_wide_gaps_in_the_rim_are_the_ends(read):
    course = read("#...####\n#......#\n#####..#\n#......#\n####..##\n")
    assert (course.start, course.goal) == ((80, 16), (176, 144))


def test_the_ends_of_listed_walls_can_be_moved(read, tmp_path):
    assert read('{"segments": [[0, 0, 9, 0]]}', start=(5, 20), goal="7.5,90").goal == (7.5, 90)
    course = maze.random_maze(np.random.default_rng(0))
    maze.save(course, tmp_path / "genes.json")
    moved = maze.load(tmp_path / "genes.json", goal=(48, 16))
    assert moved.key == course.changed(goal=(48, 16)).key


def test_a_faint_wall_is_not_dropped(read):
    picture = painted(ART, 2, 14)
    faint = picture.copy()
    ImageDraw.Draw(faint).rectangle((2, 32, 17, 33), (170, 170, 170))
    with pytest.raises(mw.InputError, match=r"pixel \d+,3[23] is #aaaaaa.*give wall"):
        read(faint)
    assert read(faint, wall="#14143c,#aaa").key == EXPECTED.key
    assert len(read(faint, wall="#14143c").segments) == len(EXPECTED.segments) - 1


def test_a_rim_thicker_than_the_walls(read):
    picture = painted(ART, 2, 30, margin=3)
    ImageDraw.Draw(picture).rectangle((0, 0, *np.subtract(picture.size, 1)), None, "black", 7)
    assert read(picture).key == EXPECTED.key


def test_sixteen_bits_of_gray_and_a_damaged_note(read, tmp_path):
    gaps = np.asarray(painted("# ###\n#   #\n### #\n#   #\n# ###", 4, 4).convert("L"))
    key = read(Image.fromarray(gaps)).key
    assert read(Image.fromarray(gaps.astype(np.uint16) * 257)).key == key
    Image.fromarray(gaps).save(tmp_path / "noted.png", exif=b"Exif\0\0nonsense")
    assert maze.load(tmp_path / "noted.png").key == key


def test_a_narrow_side_door_of_a_freehand_picture_stays_open(read):
    picture = Image.new("RGB", (300, 300), "white")
    pen = ImageDraw.Draw(picture)
    pen.rectangle((0, 0, 299, 299), outline="black", width=3)
    pen.line((135, 3, 140, 58), "black", 3)
    pen.line((141, 88, 160, 200), "black", 3)
    pen.ellipse((95, 65, 105, 75), "green")
    pen.ellipse((175, 65, 185, 75), "red")
    course = read(picture)
    assert route_figures(course)["route"] < 2 + 1.5 * (course.goal[0] - course.start[0]) / 32


@pytest.mark.parametrize(
    ("anchor", "x", "y"),
    [("unspecified", 40, 48), ("topleft", 40, 16), ("center", 48, 32), ("right", 56, 32)],
)
def test_a_tile_object_hangs_as_its_tileset_says(anchor, x, y, read):
    goal = f'<object name="goal" gid="1" x="{x}" y="{y}" width="16" height="32"/>'
    lines = (
        '<objectgroup name="walls"><object x="-50" y="-50" width="200" height="200"/></objectgroup>'
    )
    text = tiled_map(lines, goal).replace('name="embedded"', f'objectalignment="{anchor}"')
    assert read(text).goal == (48, 32)


def test_offsets_chunks_and_what_is_no_part_of_the_walls(read):
    walls = tile_layer("walls", 0, 1)
    shapes = '><tile id="0"><objectgroup><object type="goal"/></objectgroup></tile></tileset>'
    moved = tiled_map(walls.replace("<layer ", '<layer offsetx="-20" '))
    numbers = np.pad([[int(tile == "#") for tile in row] for row in ROWS], ((0, 9), (16, 7)))
    chunks = "".join(
        f'<chunk x="{x - 16}" y="0" width="16" height="16">'
        f"{','.join(map(str, numbers[:, x : x + 16].ravel()))}</chunk>"
        for x in (0, 16)
    )
    for text in (
        tiled_map(walls).replace('"embedded"/>', '"embedded"' + shapes),
        tiled_map(walls + '<objectgroup name="collision"/>'),
        tiled_map(walls + tile_layer("shade", 0, 1).replace("<layer ", '<layer offsetx="30" ')),
        moved.replace("<layer ", '<group offsetx="20"><layer ').replace(
            "</layer>", "</layer></group>"
        ),
        moved.replace("<objectgroup>", '<objectgroup offsetx="-20">'),
        tiled_map(f'<layer name="a"><data encoding="csv">{chunks}</data></layer>'),
    ):
        assert read(text).key == EXPECTED.key


def test_obstacles_on_a_ground_are_walls_within_its_rim(read):
    turned = '<object x="30" y="0" width="30" height="2" rotation="90"/>'
    text = tiled_map(
        tile_layer("ground", 1, 1) + f'<objectgroup name="Obstacles">{turned}</objectgroup>'
    )
    segments = read(text.replace("<map ", '<map width="9" height="7" ')).segments
    assert np.allclose(segments[:4, :2], [(30, 0), (30, 30), (28, 30), (28, 0)])
    assert segments[4:, :2].tolist() == [[0, 0], [72, 0], [72, 56], [0, 56]]


def test_nothing_is_read_from_another_file(read, tmp_path):
    (tmp_path / "wall.tx").write_text('<template><object width="2" height="9"/></template>')
    walls = '<objectgroup name="walls"><object id="4" template="wall.tx" x="30"/></objectgroup>'
    with pytest.raises(mw.InputError, match=r"the wall \(object 4\) needs a template"):
        read(tiled_map(walls))
    external = tiled_map(tile_layer("a", 0, 1)).replace('name="embedded"', 'source="a.tsx"')
    with pytest.raises(mw.InputError, match=r"the goal .* tileset in another file.*--goal"):
        read(external)
    assert read(external, goal=(5, 3)).key == EXPECTED.key


def test_a_run_and_the_commands_take_a_legend(tmp_path):
    (file := tmp_path / "mine.txt").write_text(swapped("#S", "T@", ART.replace("G", " ")))
    legend = {"start": "@", "goal": [5, 3], "wall": "T"}
    run = tmp_path / "run"
    mw.run("maze-novelty", maze=file, legend=legend, generations=1, population=10, out=run)
    assert maze.load(next(run.rglob("maze.json"))).key == EXPECTED.key
    options = ["--start", "@", "--goal", "5,3", "--wall", "T"]
    manyways("export", file, tmp_path / "read.json", *options)
    assert maze.load(tmp_path / "read.json").key == EXPECTED.key
    shown = manyways(
        "replay", run / "controllers/best.json", file, "--out", run / "a.svg", *options
    )
    assert "mine.txt: " in shown.stdout
    with pytest.raises(mw.InputError, match="only for reading a maze's file"):
        mw.export(run / "controllers/best.json", tmp_path / "robot.js", **legend)


def test_seed_mazes_take_a_legend(tmp_path):
    (file := tmp_path / "mine.txt").write_text(BARE)
    settings = {"seed_mazes": file, "legend.start": "1,1", "legend.goal": "0,0"}
    with pytest.raises(mw.InputError, match=r"mine\.txt: the goal lies in a wall"):
        mw.run("mcc-winding", out=tmp_path / "run", **settings)


def test_a_named_mark_in_both_cases_is_refused(tmp_path):
    (tmp_path / "maze.txt").write_text("#######\n#z.S.Z#\n#######\n")
    with pytest.raises(mw.InputError, match=r"both 'z' and 'Z'.*give goal"):
        maze.load(tmp_path / "maze.txt", goal="z")
