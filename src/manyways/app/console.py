"""Progress: a live bar on a terminal or in a notebook, and plain lines in a pipe or log."""

import html
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Column

from manyways.base.errors import InputError
from manyways.base.wording import duration
from manyways.runs.loop import Watcher

_BAR_SECONDS, _LINE_SECONDS = 0.1, 10.0


class ConsoleWatcher(Watcher):
    def __init__(self) -> None:
        self.folder: Path | None = None
        self.done = 0
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._live = self._console.is_jupyter or (
            sys.stderr.isatty() and not self._console.is_dumb_terminal
        )
        figures = TextColumn(
            "{task.description}", markup=False, table_column=Column(ratio=1, no_wrap=True)
        )
        self._bar = Progress(
            BarColumn(12),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            figures,
            console=self._console,
            auto_refresh=False,
            expand=True,
            speed_estimate_period=3600,
            transient=True,
        )
        self._task = self._bar.add_task("")
        self._figures: dict[str, float] = {}
        self._due = 0.0
        self._cell: Any = None  # the bar's place in a notebook
        self._first: tuple[float, int] | None = None  # when progress began, and from what count

    def started(self, folder: Path) -> None:
        self.folder = folder

    def log(self, message: str) -> None:
        if self._live:
            self._console.print(message, soft_wrap=True)
        else:
            print(message, file=sys.stderr, flush=True)

    def progress(self, done: int, total: int, figures: Mapping[str, float]) -> None:
        self.done = done
        self._figures.update(figures)
        now = time.monotonic()
        self._first = self._first or (now, done)
        if now < self._due and done < total:
            return
        self._due = now + (_BAR_SECONDS if self._live else _LINE_SECONDS)
        text = ", ".join(
            f"{name.replace('_', ' ')} {value:{',.0f' if abs(value) >= 100 else '.3g'}}"
            for name, value in self._figures.items()
        )
        since, first = self._first
        left = (
            f"about {duration((now - since) * (total - done) / (done - first))} left"
            if first < done < total
            else ""
        )
        line = "  ".join(filter(None, [f"{done:,}/{total:,}", left, text]))
        if self._console.is_jupyter:
            self._show_in_notebook(done, total, line)
        elif self._live:
            self._bar.start()
            self._bar.update(
                self._task, completed=done, total=total, description=text, refresh=True
            )
        else:
            self.log(line)

    def _show_in_notebook(self, done: int, total: int, line: str) -> None:
        """Rich's own bar would need ipywidgets there."""
        from IPython.display import display

        bar = f'<progress value="{done}" max="{total}"></progress> {html.escape(line)}'
        content = {"text/html": bar, "text/plain": line}
        if self._cell:
            self._cell.update(content, raw=True)
        else:
            self._cell = display(content, raw=True, display_id=True)

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()


class _CompileNotice(event.Listener):
    """Numba sends this event only when its cache lacks a kernel."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher, self._said = watcher, False

    def on_start(self, _: Any) -> None:
        if not self._said:
            self._said = True
            self._watcher.log(
                "Compiling kernels for this machine; later runs will find them ready."
            )

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def watching(progress: bool | Watcher) -> Iterator[Watcher]:
    if not isinstance(progress, bool | Watcher | None):
        raise InputError(f"progress must be True or False, not {progress!r:.60}; see also on_step")
    watcher = (
        progress if isinstance(progress, Watcher) else ConsoleWatcher() if progress else Watcher()
    )
    try:
        with event.install_listener("numba:compile", _CompileNotice(watcher)):
            yield watcher
    finally:
        if isinstance(watcher, ConsoleWatcher):
            watcher.close()
