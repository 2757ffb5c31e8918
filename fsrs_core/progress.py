"""How long work says where it is, and how it is cancelled."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Progress:
    """`done` of `total` units of `task`. `values` holds figures to plot, such as loss terms."""

    task: str
    done: int
    total: int
    values: Mapping[str, float] = field(default_factory=dict)


Listener = Callable[[Progress], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_to(listener: Listener | None) -> Iterator[None]:
    """Send this thread's progress to `listener`, which may raise `Cancelled` to stop the work."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(task: str, done: int, total: int, values: Mapping[str, float] | None = None) -> None:
    """Tell the listener, if any. Call it only where the work can safely stop."""
    if listener := _listener.get():
        listener(Progress(task, done, total, values or {}))
