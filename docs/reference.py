"""Write reference.md from the source's docstrings and comments: python docs/reference.py"""

import ast
import inspect
import pkgutil
import re
from functools import cached_property
from pathlib import Path
from types import FunctionType

import manyways as mw
from manyways import gym

HEAD = """# Reference

Every public name, under these imports. `docs/reference.py` generates this page from the source.

```python
import manyways as mw
from manyways import asteroids, grid, gym, lanes, maze  # gym needs the extra of that name
```

Sizes in parentheses are an array's shape: (networks, seeds) has a row for each network and a column
for each seed. `rng` is a NumPy generator. `threads=None` means all cores, and `device` is `"cpu"`
or [`"cuda"`](gpu.md); neither changes a result. A name with no prefix is a type that calls return.
"""
MODULES = {"mw": mw, "maze": mw.maze, "asteroids": mw.asteroids, "gym": gym}
MODULES |= {"grid": mw.grid, "lanes": mw.lanes}
# A topic, the page that teaches it, and its names. After an @ comes a name's own page or section.
# A name that is not listed joins the last topic of its module.
TOPICS = {
    "Runs and studies": (
        "library.md#the-command-from-python",
        """mw.run mw.resume mw.study@studies.md mw.Finished mw.roster mw.replay Replay
        mw.export@export.md mw.write_report@report.md mw.open@history.md mw.OpenedRun@history.md""",
    ),
    "Domains": (
        "own-domain.md",
        """mw.Domain mw.Result mw.Presentation@report.md#your-own-words mw.Find
        mw.Findings@report.md#your-own-words mw.load_task@formats.md#tasks
        mw.Batched@#a-whole-batch-at-once mw.Resident@#tasks-in-arrays mw.preset@#changing-a-preset
        mw.Settings@#settings-of-its-own mw.setting@#settings-of-its-own
        mw.file_setting@#settings-of-its-own mw.DomainSearchSettings@#settings-of-its-own
        mw.DomainCoevolutionSettings@#settings-of-its-own mw.ChampionSettings@#settings-of-its-own
        mw.CriterionSettings@#settings-of-its-own mw.QueueSettings mw.AgentSettings
        mw.BootstrapSettings""",
    ),
    "Curricula": (
        "generalists.md",
        """mw.Curriculum@#your-own-curriculum mw.TaskSource@#your-own-curriculum
        mw.CurriculumSettings@#curricula""",
    ),
    "Pictures": ("own-domain.md#a-game", "mw.Scene mw.Shape mw.Frame"),
    "Networks": (
        "library.md#search",
        "mw.Network mw.Networks mw.load@#saving-and-drawing mw.update@experiments.md",
    ),
    "Search and selection": (
        "selection.md",
        """mw.Search@library.md#search mw.SearchSettings@settings.md#search
        mw.Novelty@library.md#novelty Map@#the-map mw.Elites@#elites
        mw.Selection@#your-own-selection mw.Generation@#your-own-selection
        mw.Parents@#your-own-selection""",
    ),
    "Coevolution": (
        "library.md#coevolution",
        """mw.Coevolution mw.Population Member mw.Niches mw.Queue mw.Species mw.ResourceLimit
        mw.Families mw.Ladder mw.Mutation mw.weight_distance mw.compatibility_distance
        mw.bootstrap""",
    ),
    "Experiments": (
        "experiments.md",
        """mw.Experiment mw.RunSettings mw.SearchExperiment mw.SearchRunSettings
        mw.CoevolutionExperiment mw.CoevolutionSettings mw.Outcome mw.About@report.md#your-own-words
        mw.Curves mw.Table mw.Gallery""",
    ),
    "Mazes": (
        "library.md#mazes-and-asteroids",
        """maze.Maze maze.load@export.md#bring-in-a-maze maze.save@formats.md#mazes maze.draw
        maze.Legend@export.md#say-what-the-file-does-not
        maze.navigate maze.Trial maze.solve_all maze.solve_pairs maze.explore
        maze.Robot@mcc.md#the-robot maze.Walk maze.senses
        maze.shifted@export.md#choose-mazes-by-difficulty maze.diversity@mcc.md#measures
        maze.random_maze maze.DividedMaze@mcc.md#the-maze maze.MazeMutation maze.maze_distance
        maze.random_expanding_maze@beyond.md maze.ExpandingMaze@beyond.md
        maze.ExpandingMutation@beyond.md""",
    ),
    "Asteroids": (
        "library.md#mazes-and-asteroids",
        """asteroids.play asteroids.Games asteroids.Rules@settings.md#the-game asteroids.Game
        asteroids.film asteroids.Level@formats.md#levels asteroids.load_level asteroids.clears""",
    ),
    "The grid": ("grid.md#from-python", "grid.world grid.Player grid.WallFollower"),
    "Gymnasium": ("gym.md", "gym.domain gym.episode gym.Policy gym.Trajectory gym.Environment"),
    "Worlds and lanes": ("worlds.md", "mw.World Episode@#without-a-run lanes.where"),
    "Everything else": ("library.md", "mw.InputError mw.using_threads@#threads"),
}
# Types that calls return, and that nobody needs to import.
RETURNED = {
    "Replay": "app.replay",
    "Map": "search.behavior_map",
    "Member": "coevolution.population",
    "Episode": "worlds.traced.episode",
}
# What only our own modules use, by the class that defines it. Everything else must be explained.
INTERNAL = {
    "Anatomy": "*",
    "Breeding": "*",
    "Coevolution": "undone_on_error",
    "CoevolutionExperiment": "task_name",
    "Domain": "has_tasks takes_device default_settings set_up",
    "Elites": "of",
    "ExpandingMaze": "reads",
    "Experiment": "can_save_after_error fingerprint",
    "GridMaze": "start heading",
    "Level": "table",
    "Map": "bounded has_moved behavior_at suggest check add state restore",
    "Maze": "check table pose",
    "Network": "key layout",
    "Networks": "copy_of genome_bytes packed hashes layout",
    "Novelty": "compete checked",
    "Presentation": "over",
    "Robustness": "rule trials",
    "ChampionSettings": "is_refined",
    "Population": "next_parents with_children admit pair_seeds state restore",
    "Problem": "key as_json",
    "Queue": "uses count assign",  # as in Niches
    "Robot": "body input_count",
    "Rules": "slow_rock",
    "RunSettings": "length_key",
    "Scene": "as_json from_json",
    "Search": "layout hall strategy",
    "SearchExperiment": "curves",
    "Settings": "flatten model_config model_copy model_construct with_files",
    "WindingMaze": "genes",  # it has none
    "World": "output_count",
}
ROUTINES = (property, cached_property, classmethod, staticmethod, FunctionType)
THINGS = {
    f"{short}.{name}": getattr(module, name)
    for short, module in MODULES.items()
    for name in module.__all__
    if name not in MODULES
} | {name: pkgutil.resolve_name(f"manyways.{home}:{name}") for name, home in RETURNED.items()}
CLASSES = {thing: name for name, thing in THINGS.items() if inspect.isclass(thing)}


def link(name, text=None):
    return f"[`{text or name}`](#{name.lower().replace('.', '')})"


def paragraphs(thing):
    """A class's own docstring, never one that it inherits or that a dataclass makes up."""
    text = ast.get_docstring(tree(thing)[0]) if inspect.isclass(thing) else inspect.getdoc(thing)
    return [" ".join(part.split()) for part in (text or "").split("\n\n") if part]


def tree(kind):
    source = inspect.getsource(kind)
    return ast.parse(source).body[0], source.splitlines()


def parameters(thing):
    """Without annotations: the docstrings say what a user needs to know of the types."""
    if inspect.isclass(thing) and issubclass(thing, mw.Settings):
        return "(**settings)"
    if thing is mw.InputError:
        return "(message)"
    signature = inspect.signature(thing)
    kept = [
        each.replace(annotation=each.empty)
        for name, each in signature.parameters.items()
        if name != "self" and not name.startswith("_")
    ]
    text = str(signature.replace(parameters=kept, return_annotation=signature.empty))
    text = re.sub(r"<factory>|<built-in.*?>|slice\(.*?\)", "...", text).replace("'", '"')
    # The table below such a class lists them all.
    return re.sub(r"\*, .*", "*, ...)", text) if len(kept) > 15 else text


def returned(function):
    kind = inspect.signature(function).return_annotation
    return f" → {link(CLASSES[kind], kind.__name__)}" if kind in list(CLASSES) else ""


def attributes(kind):
    """Those declared in a class, each with the comment beside it or just above it."""
    node, lines = tree(kind)
    for each in node.body:
        for target in getattr(each, "targets", [getattr(each, "target", None)]):
            beside, above = lines[each.end_lineno - 1].partition("  # ")[2], lines[each.lineno - 2]
            above = above.strip()[2:] if re.match(r" +# .*[^:]$", above) else ""
            for name in getattr(target, "elts", [target] if target else []):
                yield name.id, beside or above


def members(kind):
    """(name, call, words) of its public members, but for those that a listed base explains."""
    listed = [base for base in kind.__mro__[1:] if base in CLASSES]
    family = [each for each in kind.__mro__ if each.__module__.startswith("manyways")]
    seen = set(getattr(kind, "model_fields", ()))
    for owner in family:
        if any(owner in base.__mro__ for base in listed) or INTERNAL.get(owner.__name__) == "*":
            continue
        found = [(name, name, words) for name, words in attributes(owner)]
        for name, member in vars(owner).items():
            if isinstance(member, ROUTINES) and (name == "__call__" or name[0] != "_"):
                found.append((name, *routine(kind, name, member)))
        for name, call, words in found:
            hidden = any(name in INTERNAL.get(each.__name__, "").split() for each in family)
            is_routine = isinstance(vars(owner).get(name), ROUTINES)
            own = vars(owner)[name].__doc__ if is_routine else words
            inherited = not own and any(has(base, name) for base in listed)
            if not (name in seen or hidden or inherited) and (name == "__call__" or name[0] != "_"):
                yield name, call, words
            seen.add(name)


def has(kind, name):
    return hasattr(kind, name) or name in inspect.get_annotations(kind)


def routine(kind, name, member):
    words = " ".join(paragraphs(getattr(kind, name)))
    if isinstance(member, property | cached_property):
        return name, words
    instance = re.findall("[A-Z][a-z]*", kind.__name__)[-1].lower()
    prefix = f"{kind.__name__}." if isinstance(member, classmethod | staticmethod) else ""
    call = instance if name == "__call__" else prefix + name
    return call + parameters(getattr(kind, name)), words


def unexplained():
    """Public names and methods with no docstring, and attributes that the page would not show."""
    missing = [name for name, thing in THINGS.items() if not paragraphs(thing)]
    for kind, name in CLASSES.items():
        told = " ".join(paragraphs(kind)) + parameters(kind)
        missing += [
            f"{name}.{member}"
            for member, call, words in members(kind)
            if not words and (call != member or not re.search(rf"(`|\(|, ){member}\b", told))
        ]
    return missing


def table(rows, header=("member", "what it is")):
    lines = [header, ("---", "---"), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in lines)


def sentence(words):
    is_word = re.match(r"[a-z]{2,}[ ,;]|a ", words)
    return (words[0].upper() + words[1:] if is_word else words) + ("" if words[-1] == "." else ".")


def entry(name, page):
    thing, parts = THINGS[name], []
    made = name not in RETURNED and thing not in (mw.Niches, mw.Selection)
    if made and not (thing in list(CLASSES) and issubclass(thing, mw.Experiment)):
        arrow = "" if inspect.isclass(thing) else returned(thing)
        parts.append(f"`{name}{parameters(thing)}`{arrow}")
    parts += paragraphs(thing)
    if inspect.isclass(thing):
        bases = [base for base in thing.__mro__[1:] if base in CLASSES]
        bases = [base for base in bases if not any(base in each.__mro__[1:] for each in bases)]
        if bases:
            parts.append(f"It has all of {' and '.join(link(CLASSES[each]) for each in bases)}.")
        known = {key for base in bases for key in getattr(base, "model_fields", ())}
        if keys := [key for key in getattr(thing, "model_fields", ()) if key not in known]:
            if len(keys) < 12:  # the long lists are those of the settings page
                keys = [f"{key}={thing.model_fields[key].default!r}" for key in keys]
            parts.append(f"[Settings](settings.md): {', '.join(f'`{key}`' for key in keys)}.")
        if rows := [(f"`{call}`", sentence(words)) for _, call, words in members(thing) if words]:
            parts.append(table(rows))
    return "\n\n".join([f"### {name}", *parts, *([f"See {guide(page)}."] if page else [])])


def guide(page):
    """A link that bears the title of a page, or of its section."""
    file, _, anchor = page.partition("#")
    titles = re.findall("^#+ (.*)", Path(__file__).with_name(file).read_text(), re.M)
    title = next(each for each in titles if not anchor or slug(each) == anchor)
    return f"[{title}]({page})"


def slug(title):
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def placed():
    """Each topic's names, with the page of any that has its own."""
    topics = {
        topic: dict(each.partition("@")[::2] for each in names.split())
        for topic, (_, names) in TOPICS.items()
    }
    last = {name.split(".")[0]: topic for topic, names in topics.items() for name in names}
    for name in THINGS:
        if not any(name in names for names in topics.values()):
            topics[last[name.split(".")[0]]][name] = ""
    return topics


def page():
    index, body = [], []
    for topic, names in placed().items():
        usual = TOPICS[topic][0]
        small = [name for name in names if name.startswith("lanes.")]
        names = {name: own for name, own in names.items() if name not in small}
        links = [*map(link, names), *([link("lanes")] if small else [])]
        index.append((f"[{topic}](#{slug(topic)})", ", ".join(links)))
        body.append(f"## {topic}\n\nTaught in {guide(usual)}.")
        for name, own in names.items():
            body.append(entry(name, usual.partition("#")[0] + own if own[:1] == "#" else own))
        if small:
            rows = [(f"`{n}{parameters(THINGS[n])}`", *paragraphs(THINGS[n])) for n in small]
            body.append(f"### lanes\n\n{table(rows, ('function', 'what it gives'))}")
    return "\n\n".join([HEAD.strip(), table(index, ("topic", "names")), *body]) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(page())
    if missing := unexplained():
        raise SystemExit(f"These need a docstring or a comment: {', '.join(missing)}")
