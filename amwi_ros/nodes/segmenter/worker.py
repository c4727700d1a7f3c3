"""Slow work, taken off the executor's thread."""

import queue
import threading
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.task import Future

from amwi_ros import limits


class Worker:
    """A thread that runs jobs in the order they came, from a queue of bounded length and size."""

    def __init__(self, node: Node, name: str) -> None:
        self.queued = 0  # the job in hand included
        self._node, self._name = node, name
        self._bytes = 0
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], int, Future]] = queue.SimpleQueue()
        self._changed = threading.Condition()
        threading.Thread(target=self._run, name=name, daemon=True).start()

    def submit(self, job: Callable[[], Any], size: int = 0) -> Future:
        """Return a future that a callback can await, or raise ValueError if the queue is full."""
        with self._changed:
            if self.queued >= limits.MAX_QUEUED_SUPPORTS or self._bytes + size > limits.MAX_QUEUED_BYTES:
                raise ValueError(
                    f"too many {self._name} are waiting: {self.queued} of {self._bytes >> 20} MB, and the limit is "
                    f"{limits.MAX_QUEUED_SUPPORTS} or {limits.MAX_QUEUED_BYTES >> 20} MB. Send it again later"
                )
            self.queued += 1
            self._bytes += size
        future = Future(executor=self._node.executor)
        self._jobs.put((job, size, future))
        return future

    def wait_until_idle(self, timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self.queued, timeout)

    def _run(self) -> None:
        while True:
            self._do(*self._jobs.get())

    def _do(self, job: Callable[[], Any], size: int, future: Future) -> None:
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)
        # This release of rclpy looks at awaited futures only when something else wakes it.
        if (executor := self._node.executor) is not None:
            executor.wake()
        with self._changed:
            self.queued -= 1
            self._bytes -= size
            self._changed.notify_all()
