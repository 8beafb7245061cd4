"""What the page of a search shows: its roster, its behaviors, curves and the champion's network."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from manyways.domain.bound import BoundDomain
from manyways.drawing.scene import Scene
from manyways.drawing.sizes import ROOM, shortened
from manyways.history.logs import AGENT
from manyways.history.opened import OpenedRun
from manyways.neat.network import Network
from manyways.results.behavior_plots import dots_on, map_gallery, scatter
from manyways.results.champion import SearchRoster
from manyways.results.measures import map_figures
from manyways.results.outcome import Curves, Exhibit, Gallery

_MOST_POINTS = 20_000
SIZE_CURVES = (
    Curves("Connections in a network", ["connections_max", "connections_mean", "connections_min"]),
    Curves("Hidden neurons in a network", ["hidden_max", "hidden_mean", "hidden_min"]),
)
SEARCH_CURVES = (
    Curves("Score", ["best_score", "max_score", "mean_score"]),
    *SIZE_CURVES,
    Curves("Species", ["species"]),
)
_MAP_CURVES = (
    Curves("Coverage: the share of the map's cells reached", ["coverage"]),
    Curves("QD-score: the sum of the cells' best scores", ["qd_score"]),
)


def search_exhibits(domain: BoundDomain, run: OpenedRun, roster: SearchRoster) -> Iterator[Exhibit]:
    shown, search, networks = domain.presentation, roster.search, roster.networks
    behavior, births = search.hall.recent[0].behavior, run.checkpoint.history.births(AGENT)
    places = births["behavior"][:: (stride := max(-(-len(births) // _MOST_POINTS), 1))]
    places = places[np.isfinite(places).all(axis=1)].astype(float)
    can_plot = behavior is not None and 2 <= len(behavior) <= 4 and len(places)

    scenes, notes = [], []
    if can_plot and shown.backdrop:
        scenes.append(dots_on(shown.backdrop, places))
        notes.append(f"A pale dot is the behavior of one network{f' in {stride}' * (stride > 1)}.")
    if domain.draw:
        scenes += [_film(domain, *each, ROOM // len(networks)) for each in networks.items()]
        who = "Each plays the same" if len(networks) > 1 else "The champion plays a"
        notes.append(f"{who} held-out {shown.episode}.")
    if scenes:
        title = f"The {'roster' if len(networks) > 1 else 'champion'} at play"
        yield Gallery(title if domain.draw else "The behaviors", {"": scenes}, " ".join(notes))
    if len(networks) > 1:
        yield roster.table()
    if (figures := map_figures(search)) and search.map:
        yield map_gallery(search.map, shown.behaviors, shown.backdrop)
        yield from _MAP_CURVES[: len(figures)]
    yield from SEARCH_CURVES if search.species else SEARCH_CURVES[:-1]
    own = run.checkpoint.experiment["metrics"]
    for stem, names in groupby(own, partial(re.sub, "_(mean|deviation)$", "")):
        yield Curves(stem.replace("_", " ").capitalize(), list(names))
    if can_plot and not shown.backdrop:
        yield scatter(places, shown.behaviors)
    file, champion = next(iter(networks.items()))
    note = "Inputs are on the left and outputs on the right. A thicker link has a larger weight."
    yield Gallery("The champion's network", {"": [replace(champion.draw(), files=[file])]}, note)


def _film(domain: BoundDomain, file: str, network: Network, room: int) -> Scene:
    scene = shortened(domain.drawn(network, *domain.episode(0)), room)
    caption = ": ".join(filter(None, [Path(file).stem, scene.caption]))
    return replace(scene, caption=caption, files=[file, *scene.files])
