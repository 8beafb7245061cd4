"""Maps of the Tiled editor (TMX): walls as a layer of tiles or of lines, and two named points."""

import base64
import zlib
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, indent, tostring

import numpy as np
from PIL import Image

from manyways.base.errors import InputError
from manyways.base.files import replacing, write_text
from manyways.drawing.shapes import INK
from manyways.maze.cells import Routes, cell_of, lattice_of, middle_of
from manyways.maze.formats.tilemap import GOAL, START, WALL, as_lattice, check_size, from_tiles
from manyways.maze.maze import Maze, points_of
from manyways.maze.simulator.grid_walls import CELL

_WALL_LAYERS = ("walls", "wall", "collision", "collisions")
_MARKING = "add an object named start and one named goal"
_TILE_BITS = 2**28 - 1  # the higher bits of a tile's number flip it


def write_tiled(maze: Maze, path: Path) -> None:
    """A maze of cells becomes tiles, whose picture goes beside the map. Any other becomes lines."""
    solid, size, margin = _as_tiles(maze)
    far = points_of(maze).max(axis=0)
    width, height = np.maximum(-(-far // size), 1) if solid is None else solid.shape[::-1]
    shape = {"width": int(width), "height": int(height)}
    tile = {"tilewidth": size, "tileheight": size}
    root = Element("map", version="1.8", orientation="orthogonal", renderorder="right-down")
    root.attrib |= {key: str(value) for key, value in (shape | tile).items()}
    properties = SubElement(root, "properties")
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
        rows = (",".join(map(str, row)) for row in solid.astype(int).tolist())
        data.text = "\n" + ",\n".join(rows) + "\n"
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
    if (
        not maze.side
        or start == goal
        or (middle_of(start), middle_of(goal)) != (maze.start, maze.goal)
    ):
        return None, CELL, 0
    lattice = lattice_of(maze)
    blocks = Routes.from_cell(lattice, start).lengths == 0
    if min(goal) < 0 or goal[0] >= blocks.shape[1] or goal[1] >= blocks.shape[0]:
        return None, CELL, 0
    if blocks.any() and not blocks[goal[::-1]] and np.array_equal(as_lattice(blocks), lattice):
        return blocks, CELL, 0
    return lattice, CELL // 2, CELL // 4


def parse_tiled(text: str) -> dict[str, Any]:
    """The arguments of a Maze. Tilesets are not opened, so the map is all that a run must keep."""
    try:
        return _maze(fromstring(text.lstrip()))
    except InputError:
        raise
    except ParseError as error:
        raise InputError(f"not valid XML ({error})") from None
    except KeyError as error:
        raise InputError(f"the map is damaged: {error} is missing") from None
    except (ValueError, ArithmeticError, zlib.error) as error:
        raise InputError(f"the map is damaged: {error!s:.100}") from None


def _maze(root: Element) -> dict[str, Any]:
    if root.tag != "map":
        raise InputError(f"this is not a Tiled map: it begins with <{root.tag:.40}>")
    if root.get("orientation", "orthogonal") != "orthogonal" or root.get("infinite") == "1":
        raise InputError("the map must be orthogonal and not infinite; see Map Properties in Tiled")
    for each in root.iter():
        if (
            any(float(each.get(key, 0)) for key in ("offsetx", "offsety"))
            and each.tag != "imagelayer"
        ):
            raise InputError(f"the layer {each.get('name')!r} has an offset; set it to 0")
    layers = [*root.iter("layer"), *root.iter("objectgroup")]
    named = [each for each in layers if each.get("name", "").strip().lower() in _WALL_LAYERS]
    if len(found := named or list(root.iter("layer"))) != 1:
        raise InputError("give the name walls to the one layer that holds the walls")
    start, goal = _point(root, "start"), _point(root, "goal")
    if found[0].tag == "layer":
        maze = from_tiles(_tiles(root, found[0], {START: start, GOAL: goal}), _MARKING)
    else:
        segments = [row for shape in found[0].iter("object") for row in _outline(shape)]
        maze = {"segments": segments, "start": start, "goal": goal, "heading": None, "steps": None}
    for each in root.findall("properties/property"):
        if kind := {"heading": float, "steps": int}.get(name := each.get("name", "").lower()):
            maze[name] = kind(each.attrib["value"])
    return maze


def _is(shape: Element, name: str) -> bool:
    return any(shape.get(key, "").strip().lower() == name for key in ("name", "type", "class"))


def _box(shape: Element) -> tuple[float, float, float, float]:
    """Left, top, width and height."""
    if float(shape.get("rotation", 0)):
        raise InputError(f"object {shape.get('id')} is rotated; set its rotation to 0")
    x, y, width, height = (float(shape.get(key, 0)) for key in ("x", "y", "width", "height"))
    return x, y - height if shape.get("gid") else y, width, height  # a tile stands on its x, y


def _point(root: Element, name: str) -> tuple[float, float]:
    found = [shape for shape in root.iter("object") if _is(shape, name)]
    if len(found) != 1:
        raise InputError(f"the map has {len(found)} objects named {name}, and needs one")
    x, y, width, height = _box(found[0])
    return x + width / 2, y + height / 2


def _outline(shape: Element) -> list[list[float]]:
    """The walls of a polyline, a polygon or a rectangle."""
    if _is(shape, "start") or _is(shape, "goal"):
        return []
    x, y, width, height = _box(shape)
    kind = next((each for each in shape if each.tag != "properties"), Element("rectangle"))
    if kind.tag == "rectangle":
        points = np.array([(0, 0), (width, 0), (width, height), (0, height)])
    elif kind.tag in ("polyline", "polygon"):
        points = np.array(kind.attrib["points"].replace(",", " ").split(), float).reshape(-1, 2)
    else:
        raise InputError(f"object {shape.get('id')}: a wall cannot be drawn as <{kind.tag:.40}>")
    points = np.add(points, (x, y))
    segments = np.hstack([points, np.roll(points, -1, axis=0)]).tolist()
    return segments[:-1] if kind.tag == "polyline" else segments


def _tiles(root: Element, layer: Element, ends: dict[int, tuple[float, float]]) -> np.ndarray:
    """Floor is empty; or in a layer that is full of two kinds of tile, the kind under the start."""
    width, height = int(layer.attrib["width"]), int(layer.attrib["height"])
    check_size(width, height)
    numbers = _numbers(layer, width * height).reshape(height, width) & _TILE_BITS
    places = {}
    for tile, (x, y) in ends.items():
        row, column = y // int(root.attrib["tileheight"]), x // int(root.attrib["tilewidth"])
        if not (0 <= row < height and 0 <= column < width):
            raise InputError(f"the {_name(tile)} ({x:g}, {y:g}) lies outside the map")
        places[tile] = int(row), int(column)
    if numbers.all() and len(np.unique(numbers)) > 2:
        raise InputError("floor and walls share a layer; move the walls to a layer named walls")
    solid = numbers != (numbers[places[START]] if numbers.all() else 0)
    tiles = solid * np.int8(WALL)
    for tile, (row, column) in places.items():
        if tiles[row, column]:
            raise InputError(f"the {_name(tile)} lies on tile ({column}, {row}), which is not free")
        tiles[row, column] = tile
    return tiles


def _name(tile: int) -> str:
    return "start" if tile == START else "goal"


def _numbers(layer: Element, count: int) -> np.ndarray:
    data = next(layer.iter("data"), Element("data"))
    if data.get("encoding") == "csv":
        return np.array((data.text or "").split(","), np.int64)
    if data.get("encoding") != "base64" or data.get("compression", "") not in ("", "zlib", "gzip"):
        raise InputError("set the Tile Layer Format to CSV, in Tiled's Map Properties")
    packed = base64.b64decode(data.text or "")
    if data.get("compression"):  # 32 takes either header
        packed = zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(packed, 4 * max(count, 1))
    return np.frombuffer(packed, "<u4")
