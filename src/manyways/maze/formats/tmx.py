"""Maps of the Tiled editor (TMX): walls as a layer of tiles or of lines, and two named points."""

import base64
import zlib
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, indent, tostring

import numpy as np
from PIL import Image

from manyways.base.errors import InputError
from manyways.base.files import replacing, write_text
from manyways.drawing.shapes import INK
from manyways.maze.cells import CELL, Routes, cell_of, lattice_of, middle_of
from manyways.maze.formats.legend import ENDS, Legend, listed, place, unclear
from manyways.maze.formats.tilemap import as_lattice, check_size, free_tile, from_tiles
from manyways.maze.maze import Maze, points_of

_WALLS = {"WALL", "WALLS", "COLLISION", "COLLISIONS", "OBSTACLE", "OBSTACLES"}
_HOW = "a point's name, or a tile's column,row"
_TILE_BITS = 2**28 - 1  # the higher bits of a tile's number flip it
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])


def write_tmx(maze: Maze, path: Path) -> None:
    """A maze of cells becomes tiles, whose picture goes beside the map. Any other becomes lines."""
    solid, size, margin = _as_tiles(maze)
    far = points_of(maze).max(axis=0)
    width, height = np.maximum(-(-far // size), 1) if solid is None else solid.shape[::-1]
    shape = {"width": int(width), "height": int(height)}
    tile = {"tilewidth": size, "tileheight": size}
    root = Element("map", version="1.8", orientation="orthogonal", renderorder="right-down")
    root.attrib |= {key: str(value) for key, value in (shape | tile).items()}
    properties = _add(root, "properties")
    _add(properties, "property", name="heading", type="float", value=maze.heading)
    _add(properties, "property", name="steps", type="int", value=maze.steps)
    if solid is None:
        lines = _add(root, "objectgroup", id=1, name="walls")
        for number, (x1, y1, x2, y2) in enumerate(maze.segments.tolist(), 3):
            line = _add(lines, "object", id=number, x=0, y=0)  # from 0, so that nothing rounds
            _add(line, "polyline", points=f"{x1},{y1} {x2},{y2}")
    else:
        picture = path.with_name(f"manyways-wall-{size}.png")
        if not picture.exists():  # it may have been repainted
            with replacing(picture) as file:
                Image.new("RGB", (size, size), INK).save(file, "PNG")
        tileset = _add(root, "tileset", firstgid=1, name="wall", tilecount=1, columns=1, **tile)
        _add(tileset, "image", source=picture.name, width=size, height=size)
        data = _add(_add(root, "layer", id=1, name="walls", **shape), "data", encoding="csv")
        data.text = "\n" + ",\n".join(map(",".join, np.where(solid, "1", "0").tolist())) + "\n"
    ends = _add(root, "objectgroup", id=2, name="ends")
    for number, (name, (x, y)) in enumerate({"start": maze.start, "goal": maze.goal}.items(), 1):
        _add(_add(ends, "object", id=number, name=name, x=x + margin, y=y + margin), "point")
    root.attrib |= {"nextlayerid": "3", "nextobjectid": str(len(root.findall(".//object")) + 1)}
    indent(root, " ")
    write_text(path, '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, "unicode") + "\n")


def _add(parent: Element, tag: str, **values: Any) -> Element:
    return SubElement(parent, tag, {key: str(value) for key, value in values.items()})


def _as_tiles(maze: Maze) -> tuple[np.ndarray | None, int, int]:
    """Tiles that read back as this maze, their size, and where its origin lies. A pixel a unit."""
    start, goal = cell_of(maze.start), cell_of(maze.goal)
    centered = (middle_of(start), middle_of(goal)) == (maze.start, maze.goal)
    inside = min(goal) >= 0 and (maze.goal < maze.segments.reshape(-1, 2).max(axis=0)).all()
    if not (maze.side and centered and inside) or start == goal:
        return None, CELL, 0
    blocks = Routes.from_cell(lattice := lattice_of(maze), start).lengths == 0
    if blocks.any() and not blocks[goal[::-1]] and np.array_equal(as_lattice(blocks), lattice):
        return blocks, CELL, 0
    return lattice, CELL // 2, CELL // 4


def parse_tmx(text: str, legend: Legend) -> dict[str, Any]:
    """The arguments of a Maze. No other file is opened, so the map is all that a run must keep."""
    try:
        with np.errstate(all="raise"):
            return _maze(fromstring(text.lstrip()), legend)
    except InputError:
        raise
    except (ParseError, ValueError, LookupError, ArithmeticError, zlib.error) as error:
        raise InputError(f"the map is damaged: {error!r:.100}") from None


def _maze(root: Element, legend: Legend) -> dict[str, Any]:
    if root.tag != "map" or root.get("orientation", "orthogonal") != "orthogonal":
        raise InputError("this is not an orthogonal map of the Tiled editor")
    for tileset in root.findall("tileset"):
        del tileset[:]  # its shapes are no objects of the map
    for parent in (*root.iter("group"), *root.iter("objectgroup")):
        for child, key in product(parent, ("offsetx", "offsety")):
            child.set(key, str(float(child.get(key, 0)) + float(parent.get(key, 0))))
    size, ends = _pair(root, "tilewidth", "tileheight"), {}
    for end in ENDS:
        tile = place(name := getattr(legend, end) or end)
        found = [each for each in root.iter("object") if name.upper() in _names(each)]
        if not tile and len(found) != 1:
            raise unclear(f"the map has {len(found)} objects named {name}", end, _HOW)
        points = (_SQUARE + tile) * size if tile else _outline(root, found[0], end)
        ends[end] = (points.min(axis=0) + points.max(axis=0)) / 2
    marks = listed(f"start,goal,{legend.start},{legend.goal}")
    for group in root.iter("objectgroup"):  # what is left may be wall
        objects = (each for each in group.findall("object") if each.find("point") is None)
        group[:] = [each for each in objects if not marks & _names(each)]
    numbers = set(filter(str.isdecimal, listed(legend.wall)))
    layer = _wall_layer(root, listed(legend.wall) - numbers)
    if layer.tag == "layer":
        tiles = {end: (at - _pair(layer, "offsetx", "offsety")) // size for end, at in ends.items()}
        maze = _from_layer(layer, tiles, list(map(int, numbers)))
    else:
        shapes = [_outline(root, each, "wall") for each in layer]
        if root.find(".//layer") is not None and root.get("infinite") != "1":  # the ground's rim
            shapes.append(_SQUARE * size * _pair(root, "width", "height"))
        segments = np.concatenate([np.hstack([points[:-1], points[1:]]) for points in shapes])
        maze = {"segments": segments, **ends}
    for each in root.findall("properties/property"):
        if kind := {"heading": float, "steps": int}.get(name := each.get("name", "").lower()):
            maze[name] = kind(each.attrib["value"])
    return maze


def _pair(element: Element, *keys: str) -> np.ndarray:
    return np.array([float(element.get(key, 0)) for key in keys])


def _names(element: Element) -> set[str]:
    return {element.get(key, "").strip().upper() for key in ("name", "type", "class")}


def _wall_layer(root: Element, wanted: set[str]) -> Element:
    """The one named; or else the only one that holds anything, or that is called walls."""
    layers = [each for each in root.iter() if each.tag in ("layer", "objectgroup") and len(each)]
    found = [each for each in layers if _names(each) & (wanted or _WALLS)]
    if len(found := found or ([] if wanted else layers)) != 1 or len(wanted) > 1:
        cause = f"the walls may be in any of the layers {[e.get('name') for e in layers]!r:.300}"
        raise unclear(cause, "wall", "the name of one")
    return found[0]


def _outline(root: Element, shape: Element, role: str) -> np.ndarray:
    """The corners of an object, in pixels of the map."""
    gid = int(shape.get("gid", 0)) & _TILE_BITS
    sets = [each for each in root.findall("tileset") if int(each.attrib["firstgid"]) <= gid]
    if shape.get("template") or (gid and sets[-1].get("source")):
        cause = f"the {role} (object {shape.get('id')}) needs a template or tileset in another file"
        raise InputError(f"{cause}; detach or embed that in Tiled, or give another --{role}")
    # A tile hangs on its x, y by the point that its tileset names.
    anchor = sets[-1].get("objectalignment", "bottomleft") if gid else "topleft"
    x = 0 if anchor.endswith(("left", "unspecified")) else 1 if "right" in anchor else 0.5
    y = 1 if anchor.startswith(("bottom", "unspecified")) else 0 if "top" in anchor else 0.5
    points = (_SQUARE - (x, y)) * _pair(shape, "width", "height")
    for kind in shape:
        if kind.tag in ("polyline", "polygon"):
            points = np.array([each.split(",") for each in kind.attrib["points"].split()], float)
            points = points if kind.tag == "polyline" else np.vstack([points, points[0]])
        elif role == "wall" and kind.tag != "properties":
            raise InputError(f"object {shape.get('id')}: a wall cannot be a <{kind.tag:.40}>")
    points = points.view(complex) * np.exp(1j * np.radians(float(shape.get("rotation", 0))))
    return points.view(float) + _pair(shape, "x", "y") + _pair(shape, "offsetx", "offsety")


def _from_layer(layer: Element, ends: dict[str, np.ndarray], walls: list[int]) -> dict[str, Any]:
    """Unless `walls` are named, floor is empty, or in a layer full of two tiles is the start's."""
    (data,), chunks = layer.findall("data"), layer.findall("data/chunk")  # of an infinite map
    boxes = np.array([_pair(each, "x", "y", "width", "height") for each in chunks or [layer]], int)
    corner = boxes[:, :2].min(axis=0)
    check_size(*(size := (boxes[:, :2] + boxes[:, 2:]).max(axis=0) - corner))
    if boxes[:, 2:].min() < 1 or boxes[:, 2:].prod(axis=1).sum() > size.prod():
        raise ValueError("its tiles overlap, or there are none")
    tiles = np.zeros(size[::-1], np.int64)
    for part, (x, y, width, height) in zip(chunks or [data], boxes - (*corner, 0, 0), strict=True):
        tiles[y : y + height, x : x + width] = _numbers(data, part.text or "", height, width)
    if chunks:  # they reach beyond what is drawn
        drawn = np.vstack([np.argwhere(tiles)[:, ::-1], np.array([*ends.values()], int) - corner])
        (left, top), (right, bottom) = drawn.min(axis=0).clip(0), drawn.max(axis=0) + 1
        tiles, corner = tiles[top:bottom, left:right], corner + np.array([left, top])
    under = tiles[free_tile(tiles < 0, "start", *ends["start"] - corner)]
    kinds = np.unique(tiles).tolist()
    if (not {*walls} & {*kinds}) if walls else (under and (len(kinds) > 2 or 0 in kinds)):
        cause = f"the start lies on tile {under}, in a layer of the tiles {kinds!r:.300}"
        raise unclear(cause, "wall", "the numbers of the walls' tiles")
    solid = np.isin(tiles, walls) if walls else tiles != under
    return from_tiles(solid, {end: [free_tile(solid, end, *ends[end] - corner)] for end in ENDS})


def _numbers(data: Element, text: str, height: int, width: int) -> np.ndarray:
    if data.get("encoding") == "csv":
        return np.array(text.split(","), np.int64).reshape(height, width) & _TILE_BITS
    if data.get("encoding") != "base64" or data.get("compression", "") not in ("", "zlib", "gzip"):
        raise InputError("set the Tile Layer Format to CSV, in Tiled's Map Properties")
    packed = base64.b64decode(text)
    if data.get("compression"):  # 32 takes either header
        packed = zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(packed, 4 * height * width)
    return np.frombuffer(packed, "<u4").reshape(height, width) & _TILE_BITS
