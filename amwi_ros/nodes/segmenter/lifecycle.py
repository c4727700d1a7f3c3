"""A lifecycle node whose transitions run off the executor's thread."""

from collections.abc import Callable
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.lifecycle import LifecycleNode
from rosgraph_msgs.msg import Clock

from amwi_ros.nodes.segmenter.clock import OneAtATick
from amwi_ros.nodes.segmenter.worker import Worker


class ResponsiveLifecycleNode(LifecycleNode):
    """It answers and reports during a transition that takes minutes, and outlives an illegal one."""

    def __init__(self, name: str, **options: Any) -> None:
        self.clock_group = OneAtATick()
        super().__init__(name, **options)
        self.transitions = Worker(self, "transitions")
        service = next(service for service in self.services if service.srv_type is ChangeState)
        service.callback = self._off_the_executor(service.callback)
        service.callback_group = ReentrantCallbackGroup()
        service.callback_group.add_entity(service)

    @property
    def state(self) -> str:
        return self._state_machine.current_state[1]

    def create_subscription(self, msg_type: type, *arguments: Any, **options: Any) -> Any:
        if msg_type is Clock:  # rclpy's own, under use_sim_time
            options["callback_group"] = self.clock_group
        return super().create_subscription(msg_type, *arguments, **options)

    def _off_the_executor(self, change_state: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        async def respond(request: ChangeState.Request, response: ChangeState.Response) -> ChangeState.Response:
            try:
                return await self.transitions.submit(lambda: change_state(request, response))
            except (RuntimeError, ValueError):  # rclpy raises on a transition that the state does not have
                transition = request.transition.label or request.transition.id
                self.get_logger().warning(f"the transition {transition} is not possible while {self.state}")
                return ChangeState.Response(success=False)

        return respond
