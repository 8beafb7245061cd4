"""Mazes from drawings, tile maps and pictures, and to and from Tiled."""

import base64
import gzip
import json
import re
import zlib

import numpy as np
import pytest
import pytmx
import reference
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import manyways as mw
from manyways import maze
from manyways.maze.cells import route_figures
from manyways.maze.formats.files import OUR_MAZE

ART = """\
#########
#S#     #
# # ### #
#   #G  #
### #####
#       #
#########
"""
RAILS = """\
o---o---o---o---o
| S |           |
o   o   o---o   o
|       | G     |
o---o   o---o---o
|               |
o---o---o---o---o
"""
BLOCKS = "######\n#S.#G#\n#....#\n######\n"
ROWS = ART.splitlines()
DIGITS = ART.translate(str.maketrans(" #SG", "0123"))
INSIDE = [(1, 0, 1, 1), (2, 1, 2, 2), (2, 1, 3, 1), (0, 2, 1, 2), (2, 2, 4, 2)]
RIM = [(0, 0, 4, 0), (4, 0, 4, 3), (0, 3, 4, 3), (0, 0, 0, 3)]
EXPECTED = maze.Maze(32 * np.array(INSIDE + RIM), (16, 16), (80, 48), heading=90, steps=1600)


@pytest.fixture
def read(tmp_path):
    def read(content, name="maze.txt"):
        if isinstance(content, str):
            (tmp_path / name).write_bytes(content.encode())
        else:
            content.save(tmp_path / name)
        return maze.load(tmp_path / name)

    return read


def joined(text, separator, end=""):
    return "".join(separator.join(row) + end + "\n" for row in text.splitlines())


@pytest.mark.parametrize(
    "text",
    [
        ART,
        "\ufeff" + ART.replace("\n", "  \r\n\r\n").lower(),
        "# Level 1: the hook\n```\n" + ART.replace(" ", ".") + "```\nS is the start\n",
        "".join(f"    {row}\n" for row in ROWS).replace("#", "█").replace("G", "E"),
        joined(ART.replace(" ", "."), " "),
        re.sub("[# ]", r"\g<0>\g<0>", ART).replace("S", "S ").replace("G", " G"),
        DIGITS,
        joined(DIGITS, ", ", ","),
        joined(DIGITS, " "),
        "My level;;\n;;\n" + joined(ART.replace("#", "x"), ";").replace(" ", ""),
        joined(DIGITS, "\t"),
        joined(DIGITS, ".000e+00 ", ".000e+00"),
        joined(DIGITS, ".0,", ".0"),
        joined(DIGITS, ",0;", ",0"),
        "### Level 1 ###\n " + ART[1:],
        json.dumps([list(map(int, row)) for row in DIGITS.split()]),
        json.dumps({"tiles": ROWS}),
        RAILS,
        RAILS.replace("o", "+"),
        "+--+--+--+--+\n|S |        |\n+  +  +--+  +\n|     |G    |\n+--+  +--+--+\n|           |\n"
        "+--+--+--+--+",
    ],
    ids=range(20),
)
def test_one_maze_however_it_is_typed(text, read):
    assert read(text).key == EXPECTED.key


def test_blocks_are_a_cell_each(read):
    blocks = read(BLOCKS)
    assert (blocks.start, blocks.goal) == ((48, 48), (144, 48))
    assert maze.senses(blocks, 48, 48, 0)[[0, 1, 3, 5]] == pytest.approx([0.16, 0.16, 0.48, 0.48])
    assert route_figures(blocks)["route"] == 6
    pillar = read("#####\n#S  #\n# # #\n#  G#\n#####")
    assert route_figures(pillar)["route"] == 5


def test_ways_in_and_out_and_the_nearest_of_several_goals(read):
    gaps = "# ###\n#   #\n### #\n#\n#####\n"
    marked = "#S###\n#   #\n### #\n#   G\n#####\n"
    assert read(gaps).key == read(marked).key == read("#####\n#S  #\n### #\n#  G#\n#####").key
    assert read(RAILS.replace("|               |", "|             G |")).goal == (112, 80)


def test_a_rectangle_is_a_grid_on_which_trials_agree_with_a_plain_robot():
    assert EXPECTED.side == 4
    assert not EXPECTED.changed(segments=EXPECTED.segments[:-1]).side
    robot, agreeing = maze.Robot(), 0
    for network in reference.grown(10, 10, 2):
        path = maze.navigate(network, EXPECTED).path[:80]
        agreeing += np.allclose(path, reference.drive(network, EXPECTED, 80, robot), atol=0.02)
    assert agreeing >= 9  # rounding may tip one blocked move


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ART.replace("S", " "), "no start; give start"),
        (ART.replace("G", " "), "no goal"),
        (
            ART.replace("#       #", "#  S    #"),
            "line 2, column 2, and another at line 6, column 4",
        ),
        (ART.replace("### #####", "### ####"), "line 5 has 8 tiles, but line 1 has 9"),
        (ART.replace("### #####", "### ######"), "line 5 has 10"),
        (ART.replace("### #####", "### ##?##"), r"line 5, column 7: '\?' is not a known tile"),
        (joined(DIGITS, ",").replace("3", "17"), "line 4, column 6: '17' is not a known tile"),
        (RAILS.replace("| S |  ", "| S  | "), "line 2, column 6: a wall is not under a post"),
        (joined(DIGITS, ",").replace("1", "#VALUE!", 1), "line 1, column 1: '#VALUE!' is not"),
        (ART.replace("#####", "###yz", 1), "line 1, column 4: 'Y' is not"),
        (RAILS[:-18], "line 6 must be evenly spaced posts"),
        ("[[1, 1], [2]]", "row 1 has 2 tiles|row 2 has 1 tiles"),
        ('{"tiles": 5}', "list of rows"),
        ('{"tiles": ["SG"], "start": [1, 1]}', "delete start and goal"),
        ('{"tilesets": []}', r"save the map as \.tmx"),
        ("S" + "." * 600 + "\n" + "." * 600 + "G", "601 tiles is over the limit"),
        ("#" * 10**6 + "\n##", "over the limit"),
        ("<map", "damaged.*line 1"),
        ("<svg/>", "not an orthogonal map"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_drawing_names_the_cause(text, message, read):
    with pytest.raises(mw.InputError, match=rf"maze\.txt: .*({message})"):
        read(text)


def painted(text, wall, corridor, margin=0):
    """Even rows and columns are `wall` pixels wide, and odd ones `corridor`."""
    colors = {"#": (20, 20, 60), "S": (0, 160, 0), "G": (230, 30, 30)}
    pixels = np.uint8([[colors.get(tile, (255,) * 3) for tile in row] for row in text.splitlines()])
    for axis in (0, 1):
        pixels = pixels.repeat(np.resize([wall, corridor], pixels.shape[axis]), axis)
    return Image.fromarray(np.pad(pixels, [(margin,) * 2] * 2 + [(0, 0)], constant_values=255))


@pytest.mark.parametrize(
    ("wall", "corridor", "name"),
    [(1, 1, "a.png"), (8, 8, "a.BMP"), (1, 15, "a.gif"), (2, 14, "a.png"), (6, 30, "a.jpg")],
)
def test_a_picture_of_the_maze(wall, corridor, name, read):
    picture = painted(ART, wall, corridor, margin=7)
    assert read(picture, name).key == EXPECTED.key
    if wall > 1:
        stretched = picture.resize([round(1.37 * side) for side in picture.size])
        assert read(stretched, name).key == EXPECTED.key
    if wall == corridor:
        assert read(painted(BLOCKS, wall, wall), name).key == read(BLOCKS).key


def test_a_thin_wall_among_blocks_is_not_lost(read):
    picture = painted("########\n#S.....#\n#......#\n#.....G#\n########", 20, 20)
    ImageDraw.Draw(picture).line((80, 20, 80, 59), "black", 1)
    ImageDraw.Draw(picture).line((100, 40, 100, 79), "black", 1)
    assert route_figures(read(picture, "maze.png"))["turns"] >= 3


def test_our_own_picture_reads_back(read):
    course = maze.random_maze(np.random.default_rng(0), 30)
    loaded = read(maze.draw(course), "maze.png")
    assert loaded.changed(steps=600, heading=0).key == course.key


def test_a_freehand_picture_keeps_its_walls_and_its_way(read):
    picture = Image.new("RGBA", (300, 200))  # transparent, which is ground
    pen = ImageDraw.Draw(picture)
    pen.ellipse((5, 5, 295, 195), outline="black", width=3)
    pen.line((140, 5, 170, 140), "black", 2)
    pen.ellipse((110, 45, 120, 55), "green")
    pen.ellipse((185, 45, 195, 55), "red")
    course = read(picture, "maze.png")
    course.check_solvable()
    assert route_figures(course)["route"] > 2.5 * abs(course.goal[0] - course.start[0]) / 32
    pen.line((170, 140, 150, 195), "black", 2)
    with pytest.raises(mw.InputError, match="no light way"):
        read(picture, "maze.png")
    pen.ellipse((60, 95, 70, 105), "red")
    with pytest.raises(mw.InputError, match="no single dot of the goal's color"):
        read(picture, "maze.png")


def test_a_bad_picture_names_the_cause(read):
    for content, message in [
        (ART, "as PNG, BMP"),
        (Image.new("L", (9, 9), 255), "shows no maze"),
        (painted("S#G", 1, 1), "shows no maze"),
        (Image.new("1", (5000, 2)), "limit of 4,096"),
        (painted(ART.replace("G", " "), 2, 9), "no goal; give goal"),
    ]:
        with pytest.raises(mw.InputError, match=rf"maze\.png: .*{message}"):
            read(content, "maze.png")


@given(st.integers(0, 2**32), st.sampled_from(["divided", "expanding", "blocks", "any", "moved"]))
def test_a_round_trip_through_tiled_keeps_the_maze(tmp_path, seed, kind):
    rng, path = np.random.default_rng(seed), tmp_path / "maze.tmx"
    course = maze.random_maze(rng, int(rng.integers(40)), int(rng.integers(2, 12)))
    if kind == "expanding":
        course = maze.random_expanding_maze(rng)
    elif kind == "blocks":
        tiles = (rng.random(rng.integers(2, 9, 2)) < 0.3).astype(int)
        tiles[0, 0], tiles[-1, -1] = 2, 3
        (tmp_path / "tiles.json").write_text(json.dumps(tiles.tolist()))
        course = maze.load(tmp_path / "tiles.json")
    elif kind == "any":
        course = maze.Maze(rng.uniform(-90, 90, (5, 4)), (200, 0.1), (-200, 3), rng.normal(), 77)
    elif kind == "moved":
        course = course.changed(start=(17.3, 16))
    assert maze.load(mw.export(course, path, force=True)).key == course.key
    assert pytmx.TiledMap(path).properties == {"heading": course.heading, "steps": course.steps}


def test_pytmx_sees_the_tiles_the_ends_and_the_lines(tmp_path, read):
    for text, size in ((ART, 16), (BLOCKS, 32)):
        level = pytmx.TiledMap(mw.export(read(text), tmp_path / f"{size}.tmx"))
        seen = [
            ["#" if gid else " " for gid in row] for row in level.get_layer_by_name("walls").data
        ]
        for name in ("start", "goal"):
            point = level.get_object_by_name(name)
            seen[int(point.y / size)][int(point.x / size)] = name[0].upper()
        assert joined("\n".join(map("".join, seen)), "") == text.replace(".", " ")
        assert Image.open(level.get_tile_image(0, 0, 0)[0]).size == (level.tilewidth, size)
    lure = pytmx.TiledMap(mw.export(OUR_MAZE, tmp_path / "lure.tmx"))
    lines = [np.ravel(line.points) for line in lure.get_layer_by_name("walls")]
    assert np.array_equal(lines, maze.load(OUR_MAZE).segments)


def tiled_map(layers, goal='<object type="Goal" gid="9" x="40" y="32" width="8" height="8"/>'):
    return f"""<?xml version="1.0"?><map orientation="orthogonal" tilewidth="8" tileheight="8">
        <tileset firstgid="1" name="embedded"/>{layers}
        <objectgroup><object name="Start" x="9.5" y="14"><point/></object>{goal}</objectgroup>
        </map>"""


def tile_layer(name, floor, wall, pack=bytes, compression=""):
    numbers = np.array([[wall if tile == "#" else floor for tile in row] for row in ROWS], "<u4")
    data = base64.b64encode(pack(numbers.tobytes())).decode()
    return f"""<layer name="{name}" width="9" height="7">
        <data encoding="base64" compression="{compression}">{data}</data></layer>"""


def test_maps_as_a_designer_makes_them(read):
    for layers in (
        tile_layer("Tile Layer 1", 4, 5),
        tile_layer("ground", 3, 3) + tile_layer("Walls", 0, 2**31 + 7, zlib.compress, "zlib"),
        f"<group>{tile_layer('a', 0, 1, gzip.compress, 'gzip')}</group>",
    ):
        assert read(tiled_map(layers), "maze.tmx").key == EXPECTED.key
    shapes = """<objectgroup name="walls"><object x="-20" y="-20" width="99" height="80"/>
        <object x="60" y="0"><polygon points="0,0 5,0 0,5"/></object></objectgroup>"""
    segments = read(tiled_map(shapes)).segments.tolist()
    assert (len(segments), segments[1], segments[6]) == (7, [79, -20, 79, 60], [60, 5, 60, 0])
    walls = tile_layer("walls", 0, 1)
    for text, message in [
        (tiled_map(tile_layer("a", 0, 1) + tile_layer("b", 0, 1)), r"\['a', 'b'\]; give wall"),
        (tiled_map(walls, ""), "0 objects named goal"),
        (tiled_map(walls, '<object name="goal" x="1" y="1"/>'), "goal lies in a wall"),
        (tiled_map(walls, '<object name="goal" x="-1" y="1"/>'), "outside the maze"),
        (tiled_map(walls).replace("orthogonal", "isometric"), "not an orthogonal"),
        (tiled_map(walls).replace('height="7"', 'height="8"'), "damaged"),
        (tiled_map(walls).replace('width="9"', 'width="99999"'), "over the limit"),
        (tiled_map(tile_layer("a", 0, 1, bytes, "zstd")), "Format to CSV"),
    ]:
        with pytest.raises(mw.InputError, match=rf"maze\.txt: .*{message}"):
            read(text)
