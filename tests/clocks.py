"""The event loop's clock, for tests of short timeouts that must hold on a busy machine."""

import asyncio


def count_only_idle_time(monkeypatch):
    """Stops the loop's clock while the loop has work, so that no timeout overtakes that work."""
    loop = asyncio.get_running_loop()
    now, select = loop.time(), loop._selector.select

    def counting(timeout):
        nonlocal now
        if not (events := select(timeout)):
            now += timeout or 0
        return events

    monkeypatch.setattr(loop._selector, "select", counting)
    monkeypatch.setattr(loop, "time", lambda: now)


def skip_ahead(monkeypatch, seconds):
    """Moves the loop's clock forward, so that a long timeout ends when the test is ready for it."""
    loop = asyncio.get_running_loop()
    time = loop.time
    monkeypatch.setattr(loop, "time", lambda: time() + seconds)
