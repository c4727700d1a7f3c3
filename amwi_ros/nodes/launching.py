"""What the launch files share."""

from typing import Any


def fail_with(event: Any, context: Any) -> None:
    """An `on_exit` handler. Without it, `ros2 launch` ends with status 0 whatever became of its processes."""
    if event.returncode != 0 and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} ended with status {event.returncode}")
