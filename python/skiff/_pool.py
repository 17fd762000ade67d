"""Shares out the clones of a predictor among threads."""

import collections
import contextlib
import os
import threading
import weakref
from collections.abc import Iterator

from skiff import _core, errors


class _Call:
    def __init__(self) -> None:
        self.thread = threading.get_ident()
        self.cancelled = False


class Pool:
    """At most `size` predictors, which are made as they are needed and lent in order of asking."""

    def __init__(self, first: _core.Predictor, size: int) -> None:
        self._first = first
        self._size = size
        # A stack, so that a lone caller always gets the same one, with its shapes and its state.
        self._idle = [first]
        self.forget_calls()
        _POOLS.add(self)

    def forget_calls(self) -> None:
        self._changed = threading.Condition()
        self._waiting: collections.deque[_Call] = collections.deque()
        self._running: dict[_Call, _core.Predictor] = {}

    @contextlib.contextmanager
    def lend(self) -> Iterator[_core.Predictor]:
        call = _Call()
        try:
            yield self._take(call)
        finally:
            self._give_back(call)

    def cancel(self) -> None:
        with self._changed:
            for call in self._waiting:
                call.cancelled = True
            self._changed.notify_all()
            for call, predictor in list(self._running.items()):
                # A signal handler must not wait for the call that it has interrupted.
                if call.thread == threading.get_ident():
                    continue
                # The call may still be setting its inputs, when there is no run to end.
                while call in self._running and not predictor.cancel():
                    self._changed.wait(0.001)

    def _take(self, call: _Call) -> _core.Predictor:
        with self._changed:
            self._waiting.append(call)
            self._changed.wait_for(lambda: call.cancelled or self._may_start(call))
            if call.cancelled:
                raise errors.Cancelled("the call was cancelled while it waited for its turn")
            self._running[call] = self._idle.pop() if self._idle else self._first.clone()
            self._waiting.popleft()
            self._changed.notify_all()
            return self._running[call]

    def _may_start(self, call: _Call) -> bool:
        return self._waiting[0] is call and len(self._running) < self._size

    def _give_back(self, call: _Call) -> None:
        with self._changed:
            if call in self._waiting:
                self._waiting.remove(call)
            if call in self._running:
                self._idle.append(self._running.pop(call))
            self._changed.notify_all()


_POOLS: weakref.WeakSet[Pool] = weakref.WeakSet()


def _after_fork() -> None:
    # The other threads are gone, and will never give back what they held.
    for pool in _POOLS:
        pool.forget_calls()


os.register_at_fork(after_in_child=_after_fork)
