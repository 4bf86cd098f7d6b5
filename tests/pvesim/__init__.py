"""A stateful simulator of the Proxmox VE API. docs/develop/simulator.md is its manual."""

from .access import PASSWORD, SECRET
from .errors import ApiError, TaskFailed
from .interception import LoggedRequest
from .simulator import Simulator

__all__ = ["PASSWORD", "SECRET", "ApiError", "LoggedRequest", "Simulator", "TaskFailed"]
