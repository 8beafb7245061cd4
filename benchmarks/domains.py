"""What the history costs."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from timing import best_time, command, show, span, timed

import manyways as mw
from manyways.history.logs import History
from manyways.runners.coevolution import CoevolutionExperiment


def history_share(folder):
    """All the time spent in recording it and in writing it out."""
    spent = []

    def counted(method):
        def call(*arguments):
            found = []
            spent.append(timed(lambda: found.append(method(*arguments))))
            return found[0]

        return call

    with ExitStack() as patches:
        for kind, name in (
            (CoevolutionExperiment, "_write_history"),
            (History, "spill"),
            (History, "state"),
        ):
            patches.enter_context(patch.object(kind, name, counted(getattr(kind, name))))
        whole = timed(lambda: mw.run("mcc", seed=21, out=folder, progress=False))
    show(
        "`run mcc`: its history",
        f"{sum(spent) / whole:.1%} of the time",
        f"{megabytes(folder)} folder",
    )


def megabytes(folder):
    return f"{sum(path.stat().st_size for path in folder.rglob('*')) / 1e6:.0f} MB"


def run(_):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        mw.run("mcc", batches=100, out=folder / "compiled", progress=False)
        history_share(folder / "mcc")
        opened = mw.open(folder / "mcc")
        calls = {
            "`mw.open`": lambda: mw.open(folder / "mcc"),
            "`births`": lambda: mw.open(folder / "mcc").births,
            "`agents(at=1000)`": lambda: opened.agents(at=1000),
            "`lineage`": lambda: opened.lineage(opened.ids()[-1]),
        }
        show(
            ", ".join(calls) + " of that run",
            ", ".join(span(best_time(each)) for each in calls.values()),
        )

        # Networks may not grow here, so that only the history does.
        fixed = ["--set", "agents.add_connection=0", "--set", "agents.add_neuron=0"]
        for batches in (2000, 20_000):
            out = folder / f"fixed-{batches}"
            _, peak = command("run", "mcc", *fixed, "--set", f"batches={batches}", "--out", out)
            show(
                f"`run mcc`, {batches:,} batches, networks of fixed size",
                f"{peak:.0f} MB of memory",
                f"{megabytes(out)} folder",
            )
