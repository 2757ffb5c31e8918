"""Work that runs on the server, so that it outlives the page that asked for it."""

import logging
import math
import threading
import time
import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, Literal

from fsrs_core.errors import Cancelled, FsrsError, plain_message
from fsrs_core.progress import Progress, reporting_to

JobState = Literal["waiting", "running", "done", "failed", "cancelled"]
DEVICE = "device"
"""The resource that training holds."""

_FINISHED_KEPT = 50
_log = logging.getLogger(__name__)


def explain_failure(error: Exception) -> str:
    """What to tell the user. An error that was not meant for them is logged in full."""
    if isinstance(error, FsrsError | OSError):
        return plain_message(error)
    _log.error("Unexpected failure", exc_info=error)
    return f"Something went wrong ({type(error).__name__}: {error}). The server's log has more."


@dataclass(eq=False)
class Job:
    """A piece of work and how far it has come.

    Attributes:
        owner: the id of the project that it is for.
        kind: a fixed word by which a view knows its own jobs.
        needs: names of resources. Jobs that share one run in turn.
        result: what the work returned.
        curves: for each reported value, such as a loss term, its (step, value) points.
    """

    owner: str
    kind: str
    title: str
    needs: frozenset[str]
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    state: JobState = "waiting"
    progress: Progress | None = None
    result: Any = None
    error: Exception | None = None
    message: str = ""
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    cancelling: bool = False
    finished: threading.Event = field(default_factory=threading.Event)
    _task_start: tuple[float, int] = (0.0, 0)

    @property
    def seconds_left(self) -> float | None:
        """For the present task, at its pace so far."""
        progress, (start, done_at_start) = self.progress, self._task_start
        if progress is None or progress.done <= done_at_start or not progress.total:
            return None
        pace = (time.monotonic() - start) / (progress.done - done_at_start)
        return pace * max(progress.total - progress.done, 0)

    def hear(self, progress: Progress) -> None:
        if self.cancelling:
            raise Cancelled("Cancelled.")
        last = self.progress
        if last is None or progress.task != last.task or progress.done < last.done:
            self._task_start = (time.monotonic(), progress.done)
        self.progress = progress
        for name, value in progress.values.items():
            if math.isfinite(value):
                self.curves.setdefault(name, []).append((progress.done, value))


class Jobs:
    """Runs each job in its own thread, once the earlier ones that share a resource have ended."""

    def __init__(self) -> None:
        self._jobs: list[Job] = []
        self._changed = threading.Condition()

    def start(
        self,
        owner: str,
        kind: str,
        title: str,
        work: Callable[[], Any],
        needs: Collection[str] = (),
    ) -> Job:
        """Queue `work`, which reports and is cancelled through `fsrs_core.progress`."""
        job = Job(owner, kind, title, frozenset(needs))
        with self._changed:
            forgotten = [each for each in self._jobs if each.finished.is_set()][:-_FINISHED_KEPT]
            earlier = [each for each in self._jobs if each.needs & job.needs]
            self._jobs = [each for each in self._jobs if each not in forgotten] + [job]
        threading.Thread(target=self._run, args=(job, work, earlier), daemon=True).start()
        return job

    def of(self, owner: str) -> list[Job]:
        """A project's present and recent jobs, oldest first."""
        return [job for job in self._jobs if job.owner == owner]

    def cancel(self, job: Job) -> None:
        """Stop the job when it next reports, or at once if it is still waiting."""
        with self._changed:
            job.cancelling = True
            self._changed.notify_all()

    def _run(self, job: Job, work: Callable[[], Any], earlier: list[Job]) -> None:
        with self._changed:
            self._changed.wait_for(
                lambda: job.cancelling or all(each.finished.is_set() for each in earlier)
            )
        try:
            if job.cancelling:
                raise Cancelled("Cancelled.")
            job.state = "running"
            with reporting_to(job.hear):
                job.result = work()
            job.state = "done"
        except Cancelled:
            job.state = "cancelled"
        except Exception as error:
            job.message = explain_failure(error)
            # Without its traceback, which would keep the work's tensors alive.
            job.error, job.state = error.with_traceback(None), "failed"
        with self._changed:
            job.finished.set()
            self._changed.notify_all()
