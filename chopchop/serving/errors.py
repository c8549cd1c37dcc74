"""A request's failure, in OpenAI's format."""

from typing import Any

from chopchop.errors import ChopChopError

_LONGEST_MESSAGE = 2000
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class ApiError(ChopChopError):
    """`code` is for programs, and `param` names the field of the request that is at fault."""

    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        super().__init__(status, code, message, param)
        self.status, self.code, self.message, self.param = status, code, message, param

    def __str__(self) -> str:
        return self.message

    def body(self) -> dict[str, Any]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        return {
            "error": {
                "message": self.message[:_LONGEST_MESSAGE],
                "type": _TYPES.get(self.status, kind),
                "param": self.param,
                "code": self.code,
            }
        }


def invalid(param: str | None, message: str) -> ApiError:
    return ApiError(400, "invalid_value", f"{param}: {message}" if param else message, param)
