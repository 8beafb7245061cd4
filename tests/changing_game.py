"""A script whose game is changed in every way, before and during a run and a study.

It works in the current folder, and writes one/ with one core and two/ with more. An argument is
the address of a Dask scheduler, which then has the other cores.
"""

import os
import sys
import time
from pathlib import Path

import manyways as mw
from manyways.runs.loop import Watcher

HOME = Path.cwd()
RULES = """
NUMBER = 1
TABLE = {"wind": [1]}
class Car:
    mass = 1
def _closure():
    held = 1
    def put(value):
        nonlocal held
        held = value
    return put, lambda: held
put, get = _closure()
def total():
    return [NUMBER, TABLE["wind"][0], Car.mass, get()]
"""
for folder, name, text in (
    ("elsewhere", "rules", RULES),
    ("elsewhere", "late", RULES),
    ("site-packages", "bought", RULES.replace(", get()]", "]")),
):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, f"{name}.py").write_text(text)
    sys.path.append(os.path.abspath(folder))
exec(RULES)


def change(value):
    import bought
    import late
    import rules

    for number, module in enumerate((sys.modules[__name__], rules, late, bought)):
        module.NUMBER = module.TABLE["wind"][0] = module.Car.mass = value + number
        module.put(value + number)


def play(network, seed):
    """The behavior shows all that was set, but in a few episodes only."""
    import bought
    import late

    (HOME / f"pid-{os.getpid()}").touch()
    time.sleep(0.005)
    (output,) = network([1.0]).tolist()
    seen = [*total(), *rules.total(), *late.total(), *bought.total()]  # noqa: F821
    shown = int(output * 1e6 + seed) % 3 == 0
    return mw.Result(output + shown * sum(seen), behavior=[each * shown for each in seen])


def players():
    return len(list(Path().glob("pid-*")))


def on_step(step, row):
    """It ends when workers have played in six generations, and then so does one core."""
    change(10 * step)
    if "steps" not in seen:
        seen["shared"] += players() > 1
        for path in Path().glob("pid-*"):
            path.unlink()
    return step == seen.get("steps") or seen["shared"] == 6


import rules  # noqa: E402

domain, seen = mw.Domain(play, 1, 1), {"shared": 0}
where = {"scheduler": sys.argv[1]} if sys.argv[1:] else {}
usual = {"population": 20, "generations": 199, "on_step": on_step}
change(7)
Path("elsewhere/rules.py").write_text("raise SystemExit('this was edited')")
mw.run(domain, out="two", threads=2, **usual, **where)
seen.update(steps=mw.open("two").steps, shared=0)
change(7)
mw.run(domain, out="one", threads=1, **usual)


class Meddler(Watcher):
    def log(self, message):
        print(message, file=sys.stderr)

    def progress(self, done, total, figures):
        change(99)


short = {"population": 20, "generations": 2}
change(5)
mw.run(domain, short, seed=1, out="alone", threads=1)
mw.study(domain, short, runs=2, workers=1, keep=True, out="study", progress=Meddler(), **where)
