"""Runs code that may block or hang on daemon threads, where it stalls neither the bot nor its exit."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")


async def in_thread(function: Callable[[], T]) -> T:
    """Calls a function on a thread of its own."""
    return await _outcome(start_thread(function))


class SideLoop:
    """An event loop on a thread of its own. `prepared` holds what `prepare` returned on that thread."""

    def __init__(self, prepare: Callable[["SideLoop"], Any]) -> None:
        self.prepared: Future[Any] = Future()
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(_DaemonExecutor())
        # A loop holds its tasks only weakly, and one that is collected would end on any thread.
        self._tasks: set[asyncio.Task[Any] | None] = set()
        threading.Thread(target=self._serve, args=(prepare,), daemon=True).start()

    def _serve(self, prepare: Callable[["SideLoop"], Any]) -> None:
        asyncio.set_event_loop(self._loop)
        _settle(self.prepared, partial(prepare, self))
        while self.prepared.exception() is None and not self._loop.is_closed():
            with suppress(BaseException):  # sys.exit in any task would stop the loop
                self._loop.run_forever()
        self._loop.close()

    async def run(self, function: Callable[..., Awaitable[T]], *arguments: object) -> T:
        """Awaits a function on this loop. Cancelling the caller cancels it too."""
        future: Future[T] = Future()

        async def work() -> None:
            if future.set_running_or_notify_cancel():  # a call that timed out in the queue never starts
                self._tasks.add(task := asyncio.current_task())
                try:
                    future.set_result(await function(*arguments))
                except BaseException as error:
                    future.set_exception(_ordinary(error))
                self._tasks.discard(task)

        def cancel() -> None:
            if not future.cancel():
                working.cancel()

        # `working` ends as soon as it is cancelled, and `future` only once the function has.
        working = asyncio.run_coroutine_threadsafe(work(), self._loop)
        return await _outcome(future, cancel)


class _DaemonExecutor(ThreadPoolExecutor):
    """Serves `asyncio.to_thread`, whose usual threads Python waits for at exit."""

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return start_thread(partial(function, *args, **kwargs))


async def _outcome(future: Future[T], cancel: Callable[[], None] = lambda: None) -> T:
    """Awaits the work. After one cancel it waits on, so that the slot stays taken; a second ends it."""
    waiting = asyncio.wrap_future(future)
    try:
        await asyncio.wait([waiting])
    except asyncio.CancelledError:
        cancel()
        if (task := asyncio.current_task()) and task.cancelling() < 2:
            await asyncio.wait([waiting])
        raise
    finally:
        if not waiting.cancel() and not waiting.cancelled():
            waiting.exception()  # or asyncio would log a late failure's text
    return waiting.result()


def start_thread(function: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()
    threading.Thread(target=_settle, args=(future, function), daemon=True).start()
    return future


def _settle(future: Future[T], function: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(_ordinary(error))


def _ordinary(error: BaseException) -> Exception:
    """Wraps in RuntimeError what would stop the bot's loop, such as SystemExit, or what a future garbles."""
    if isinstance(error, Exception) and not isinstance(error, StopIteration | CancelledError):
        return error
    failure = RuntimeError(f"raised {type(error).__name__}")
    failure.__cause__ = error
    return failure
