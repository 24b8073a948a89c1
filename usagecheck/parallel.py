"""Running independent pieces of work side by side: on threads, or on a Dask cluster.

Work is always cut into the same pieces, so the result does not depend on where they run.
"""

import itertools
import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from usagecheck.errors import OptionError
from usagecheck.version import __version__

Result = TypeVar("Result")
Mapper = Callable[..., Iterator[Any]]

_MOST_THREADS = 8  # more bring little speed, and each takes memory
_AHEAD = 6  # pieces for each thread
_CONNECT_SECONDS = 10

# A worker's own threads do not see it, so work that was spread is not spread again.
_client: ContextVar[Any] = ContextVar("client", default=None)


def thread_count() -> int:
    """`NUMBA_NUM_THREADS`, else the cores that this process may use."""
    asked = os.environ.get("NUMBA_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(asked)) if asked.isdecimal() else min(cores, _MOST_THREADS)


def in_threads(function: Callable[..., Result], *items: Iterable[Any]) -> Iterator[Result]:
    """`map` on this machine's threads. An error or Ctrl-C drops what has not begun."""
    pool = ThreadPoolExecutor(threads := thread_count())
    try:
        futures = (pool.submit(function, *each) for each in zip(*items, strict=False))
        yield from _in_order(futures, _AHEAD * threads)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _in_order(futures: Iterator[Any], ahead: int) -> Iterator[Any]:
    """Their results. Only so many are begun `ahead`, or the pieces of a large log would fill the memory."""
    begun = deque(itertools.islice(futures, ahead))
    while begun:
        begun.extend(itertools.islice(futures, 1))
        yield begun.popleft().result()


def cluster_size() -> int:
    """The workers of the cluster in use; 0 without one."""
    client = _client.get()
    return 0 if client is None else max(1, len(client.nthreads()))


def spread(
    function: Callable[..., Result], *items: Iterable[Any], locally: Mapper = in_threads
) -> Iterator[Result]:
    """`map` on the cluster in use, which redoes the work of a worker that dies. Without one, `locally`."""
    client = _client.get()
    if client is None:
        yield from locally(function, *items)
        return
    from distributed import KilledWorker

    # Data go inside each task and are not scattered: what is scattered is lost with its worker.
    def submit(*arguments: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return client.submit(_Call(function, arguments), pure=False)

    try:
        yield from _in_order(map(submit, *items), _AHEAD * max(1, sum(client.nthreads().values())))
    except (KilledWorker, CancelledError) as error:
        raise OptionError(
            f"The cluster could not finish the work; its workers may lack memory. {error}"
        ) from error


class _Call:
    """Keeps Dask from reading arguments that are tuples or lists as parts of a task graph."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.function, self.arguments = function, arguments

    def __call__(self) -> Any:
        return self.function(*self.arguments)


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Within the block, `spread` uses the Dask scheduler at this address, if there is one."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise OptionError(
            "--scheduler needs Dask. Install usagecheck with its extra: pip install '.[cluster]'"
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OptionError(f"--scheduler {address}: no Dask scheduler answers there ({error}).") from error
    with client:
        _check_workers(client, address)
        token = _client.set(client)
        try:
            yield
        finally:
            _client.reset(token)


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        versions = set(client.run(_installed_version).values())
    except (TimeoutError, ImportError) as error:
        raise OptionError(
            f"--scheduler {address}: it needs workers that have usagecheck installed ({error})."
        ) from error
    if versions != {__version__}:
        raise OptionError(
            f"--scheduler {address}: workers have usagecheck {', '.join(versions)}, not {__version__}."
        )


def _installed_version() -> str:
    return __version__
