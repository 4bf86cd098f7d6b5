"""The ways in which a call fails."""

from __future__ import annotations


class ApiError(Exception):
    """A refusal. Most of Proxmox's are a plain 500, even for a missing guest."""

    def __init__(self, message: str, status: int = 500, errors: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.status = status
        self.errors = errors or {}

    def __str__(self) -> str:
        """The error on one line, as a task reports it."""
        prefix = "" if self.status == 500 else f"{self.status} "
        details = "".join(f" {key}: {text}" for key, text in self.errors.items())
        return f"{prefix}{self.message}{details}".replace("\n", " ")


class TaskFailed(ApiError):
    """Raised to a test whose in-process call started a task that failed."""


class Killed(BaseException):
    """Unwinds a worker like SIGKILL: no `except ApiError` gets to clean up."""


def bad_parameters(errors: dict[str, str]) -> ApiError:
    return ApiError("Parameter verification failed.", 400, errors)


def forbidden(detail: str = "") -> ApiError:
    return ApiError(f"Permission check failed ({detail})" if detail else "Permission check failed", 403)
