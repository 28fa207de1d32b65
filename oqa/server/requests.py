"""Validated parameters and bodies of requests."""

from collections.abc import Callable
from typing import Any

from starlette.requests import Request

from oqa.kbs.errors import OqaError

MAX_INTEGER = 2**31 - 1
MAX_JSON_BYTES = 16 << 20


def get_number[Number: float](
    request: Request, name: str, parse: Callable[[str], Number], maximum: int = MAX_INTEGER
) -> Number | None:
    if name not in request.query_params:
        return None
    try:
        if 0 <= (number := parse(request.query_params[name])) <= maximum:
            return number
    except ValueError:
        pass
    raise OqaError(f"{name} must be a number from 0 to {maximum}.")


def get_flag(request: Request, name: str, default: str = "0") -> bool:
    return request.query_params.get(name, default) not in ("0", "false")


def check_body(request: Request, media_type: str, max_bytes: int) -> None:
    """No form on another site can send `media_type`."""
    if request.headers.get("content-type", "").partition(";")[0].strip() != media_type:
        raise OqaError(f"Send the body with Content-Type: {media_type}.")
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", max_bytes + 1)) > max_bytes:
        raise OqaError(f"Send the body with a Content-Length of at most {max_bytes:,} bytes.")


async def read_json_body(request: Request) -> Any:
    check_body(request, "application/json", MAX_JSON_BYTES)
    try:
        return await request.json()
    except (ValueError, RecursionError) as error:
        raise OqaError("The body is not JSON; send one JSON object.") from error
