"""Keeps a fast /clock from using up a core."""

from typing import Any

from rclpy.callback_groups import CallbackGroup


class OneAtATick(CallbackGroup):
    """Lets one callback run after each `allow`. Simulators send /clock at 1 kHz, and it only stamps reports."""

    def __init__(self) -> None:
        super().__init__()
        self._allowed = True

    def allow(self) -> None:
        self._allowed = True

    def can_execute(self, entity: Any) -> bool:
        return self._allowed

    def beginning_execution(self, entity: Any) -> bool:
        self._allowed = False
        return True

    def ending_execution(self, entity: Any) -> None:
        pass
