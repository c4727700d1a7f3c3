"""What is wrong just now, said in the log at a throttled rate and in /diagnostics."""

import logging
import math
import threading
import time
import traceback
from collections.abc import Mapping
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

QUIET_SECONDS = 5.0  # between two log lines on one subject, and how long a passing problem is shown


class _Problem(NamedTuple):
    level: bytes
    text: str
    until: float


class Health:
    """One problem a subject. Any thread may report."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._problems: dict[str, _Problem] = {}
        self._logged: dict[str, float] = {}
        self._lock = threading.Lock()

    def warn(self, subject: str, text: str, seconds: float = QUIET_SECONDS) -> None:
        """Report a problem that passes by itself."""
        if self._note(subject, DiagnosticStatus.WARN, text, seconds):
            self._node.get_logger().warning(text)

    def fail(self, subject: str, doing: str, error: Exception | None = None) -> str:
        """Report an error that stands until it is cleared, and return its text."""
        expected = error is None or isinstance(error, ValueError | OSError)
        text = doing if error is None else f"{doing}: {error if expected else repr(error)}"
        if self._note(subject, DiagnosticStatus.ERROR, text, math.inf):
            self._node.get_logger().error(text if expected else f"{text}\n{''.join(traceback.format_exception(error))}")
        return text

    def clear(self, subject: str) -> None:
        """End a problem. An error stays in sight for a few seconds, or one between two reports would be missed."""
        with self._lock:
            problem = self._problems.pop(subject, None)
            if problem is not None and problem.level == DiagnosticStatus.ERROR:
                self._problems[subject] = problem._replace(until=min(problem.until, time.monotonic() + QUIET_SECONDS))

    def publish(self, state: str, values: Mapping[str, Any]) -> None:
        now = time.monotonic()
        with self._lock:
            problems = sorted((problem for problem in self._problems.values() if problem.until > now), reverse=True)
        status = DiagnosticStatus(
            level=problems[0].level if problems else DiagnosticStatus.OK,
            name=f"{self._node.get_fully_qualified_name().lstrip('/')}: segmenter",
            message="; ".join(problem.text for problem in problems) or state,
            hardware_id=str(values.get("device", "none")),
            values=[KeyValue(key=key, value=str(value)) for key, value in {"state": state, **values}.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)

    def _note(self, subject: str, level: bytes, text: str, seconds: float) -> bool:
        """Keep the problem, and say whether it is time to log it."""
        now = time.monotonic()
        with self._lock:
            self._problems[subject] = _Problem(level, text, now + seconds)
            due = now - self._logged.get(subject, -math.inf) >= QUIET_SECONDS
            if due:
                self._logged[subject] = now
            return due


class ToRosLog(logging.Handler):
    """Passes the library's log on to a node's."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy allows one severity for each line of code.
        if record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))
