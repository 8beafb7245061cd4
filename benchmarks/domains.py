"""A user's own function on one core and on two, and what the history costs."""

import filecmp
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from timing import best_time, command, show, span, timed

import manyways as mw
from manyways.history.logs import History
from manyways.runners.coevolution import CoevolutionExperiment

EXAMPLES = Path(__file__).parent.parent / "examples"


def two_cores(folder, domain, *settings):
    times = {1: [], 2: []}
    for seed in range(21, 24):
        for threads, found in times.items():
            out = folder / f"{domain.partition(':')[0]}-{len(settings)}-{seed}-{threads}"
            line = ["run", domain, "--seed", seed, "--threads", threads, "--out", out]
            changes = [part for each in settings for part in ("--set", each)]
            found.append(command(*line, *changes, PYTHONPATH=str(EXAMPLES))[0])
        # The manifest has a digest of every find, and the checkpoint one of the history.
        for name in ("files.sha256", "checkpoint.npz"):
            assert filecmp.cmp(out / name, out.with_name(out.name[:-1] + "1") / name, False)
    one, two = map(statistics.median, times.values())
    work = ", ".join([f"`run {domain}`", *settings])
    show(f"{work}, two cores", span(two), f"{one / two:.2f} x one core, to the same bytes")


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
        command(
            "run",
            "racer:racer",
            "--set",
            "generations=2",
            "--out",
            folder / "warm",
            PYTHONPATH=str(EXAMPLES),
        )
        two_cores(folder, "racer:racer")
        two_cores(folder, "racer:racer", "generations=300")
        two_cores(folder, "gravity:planets", "batches=60")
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
