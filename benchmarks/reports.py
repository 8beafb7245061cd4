"""The page of each preset's default run: its size, and the time that it adds to the run."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import command, show, span


def run(_):
    from manyways.app.presets import PRESETS

    for preset in PRESETS:
        with TemporaryDirectory() as folder:
            command("run", preset, "--out", folder)
            measure(preset, Path(folder))


def measure(preset, folder, repeats=3):
    """Each time in a new process, so that imports and the loading of kernels count."""
    line = [sys.executable, __file__, folder]
    seconds = min(float(subprocess.check_output(line).split()[-1]) for _ in range(repeats))
    size = (folder / "report.html").stat().st_size
    show(f"the page of `{preset}`", f"{size / 1e6:.2f} MB, {span(seconds)}", "4 MB, 500 ms")


def added_seconds(folder):
    """All that a run does for its page alone: draw and store the exhibits, and write the page."""
    from manyways.app.run import _opened
    from manyways.base.files import to_json, write_text
    from manyways.history.layout import EXHIBITS
    from manyways.results.outcome import exhibit_json
    from manyways.runs.loop import Watcher

    def page():
        from manyways.report.run import write_run_report

        exhibits = map(exhibit_json, [*outcome.exhibits, outcome.about])
        write_text(folder / EXHIBITS, to_json(list(exhibits)))
        write_run_report(folder, print)

    # One thread, or worker processes that a run has long since started would start up meanwhile.
    with _opened(folder, None, Watcher(), 1) as finished, TemporaryDirectory() as finds:
        outcome = finished.hand_out(Path(finds))
        began = time.process_time()  # the work is on one thread, and other programs do not count
        page()
        return time.process_time() - began


if __name__ == "__main__":
    print(added_seconds(Path(sys.argv[1])))
