"""Keeps other web sites, open in the same browser, away from the store."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, so that a forwarded one works.
LOOPBACK_HOST = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?", re.IGNORECASE)
RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class SameSiteOnly:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        reason = _objection(Headers(scope=scope), scope["path"]) if scope["type"] == "http" else None
        app = JSONResponse({"status": "error", "reason": reason}, 403) if reason else self.app
        await app(scope, receive, send_with_headers)


def _objection(headers: Headers, path: str) -> str | None:
    host = headers.get("host", "")
    if not LOOPBACK_HOST.fullmatch(host):
        return "This server answers only as 127.0.0.1 or localhost."
    # A browser sends no Origin when another site embeds an address, but does say that the site is another.
    embedded = path != "/" and headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    if embedded or headers.get("origin", f"http://{host}") != f"http://{host}":
        return "This server answers only its own page."
    return None
