"""Messages and progress, on standard error so that results can be piped."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from fsrs_core.progress import Progress, reporting_to

_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_LOG_SECONDS = 30


def say(message: str) -> None:
    _console.print(message)


class _Display:
    """A bar on a terminal; in a log, a line now and then."""

    def __init__(self) -> None:
        self.bar = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeRemainingColumn(),
            console=_console,
            transient=True,
            redirect_stdout=False,
            disable=not _console.is_terminal,
        )
        self._row = self.bar.add_task("", total=0)
        self._logged = time.monotonic()

    def __call__(self, progress: Progress) -> None:
        bar, task = self.bar, self.bar.tasks[0]
        if task.total != progress.total or task.completed > progress.done:
            bar.reset(self._row, total=progress.total, completed=progress.done)
        bar.update(self._row, description=progress.task, completed=progress.done)
        if bar.disable:
            if time.monotonic() - self._logged > _LOG_SECONDS:
                self._logged = time.monotonic()
                left = bars.TimeRemainingColumn().render(task).plain
                say(f"{progress.task}: {progress.done:,} of {progress.total:,}, {left} left")
        elif progress.done < progress.total:
            bar.start()
        else:
            bar.stop()


@contextmanager
def showing_progress() -> Iterator[None]:
    display = _Display()
    try:
        with reporting_to(display):
            yield
    finally:
        if not display.bar.disable:
            display.bar.stop()
