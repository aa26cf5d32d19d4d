"""The one thread pool. Kernels release the GIL, so threads give real parallelism."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, TypeVar

from kmeans_core.progress import Progress, silent

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_pool: ThreadPoolExecutor
_this_thread = threading.local()


def _start_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(THREADS, thread_name_prefix="kmeans")


_start_pool()
if hasattr(os, "register_at_fork"):
    # A forked child inherits the pool but none of its threads.
    os.register_at_fork(after_in_child=_start_pool)


def free_threads() -> int:
    """The threads available to work started here: 1 inside a parallel task, else all of them."""
    return 1 if getattr(_this_thread, "in_task", False) else THREADS


def run_parallel(
    function: Callable[[Item], Result], items: Iterable[Item], progress: Progress = silent
) -> list[Result]:
    """Apply `function` to each item in parallel, and return the results in order.

    The caller works through the items itself while idle pool threads help. It never waits for a
    helper that has not started, so nested and concurrent calls cannot deadlock. After an exception
    no new item starts, and the running ones finish before it is raised.

    `progress` is called after each item that this thread finishes, and while it waits for helpers.
    """
    tasks = list(enumerate(items))
    results: list[Any] = [None] * len(tasks)
    waiting = iter(tasks)
    helpers = min(free_threads(), len(tasks)) - 1

    def work(report: Progress) -> None:
        nested = getattr(_this_thread, "in_task", False)
        _this_thread.in_task = nested or helpers > 0
        try:
            for index, item in waiting:
                results[index] = function(item)
                report((index + 1) / len(results))
        finally:
            tasks.clear()  # After an exception, this ends the other threads' loops too.
            _this_thread.in_task = nested

    futures = [_pool.submit(work, silent) for _ in range(helpers)]
    try:
        work(progress)
        started = [future for future in futures if not future.cancel()]
        while progress is not silent and wait(started, 0.1).not_done:
            progress(1.0)
    finally:
        errors = [future.exception() for future in futures if not future.cancel()]
    for error in errors:
        if error is not None:
            raise error
    return results


def run_side_by_side(
    tasks: Sequence[Callable[[Progress], Result]], progress: Progress
) -> list[Result]:
    """`run_parallel` for long tasks that report as they go. All stop if `progress` raises."""
    caller, shares, total = threading.get_ident(), [0.0] * len(tasks), 0.0
    abandoned, lock = threading.Event(), threading.Lock()

    def report_total(_: float) -> None:
        try:
            progress(min(1.0, total / len(shares)))
        except BaseException:
            abandoned.set()
            raise

    def report_task(index: int, share: float) -> None:
        nonlocal total
        with lock:  # A running total, since there can be thousands of tasks.
            total += share - shares[index]
        shares[index] = share
        if abandoned.is_set():
            raise CancelledError
        if threading.get_ident() == caller:
            report_total(share)

    def run(index: int) -> Result:
        return tasks[index](partial(report_task, index))

    return run_parallel(run, range(len(tasks)), report_total)
