"""Only the person who has the printed address gets in, and only from the page itself."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = "127.0.0.1", "localhost"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """The `token` is the first part of every path. A cookie would also go to other ports of this machine."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS | {"Cache-Control": headers.get("Cache-Control", "no-store")})
            await send(message)

        headers = Headers(scope=scope)
        host, token = headers.get("host", ""), scope["path"].lstrip("/").partition("/")[0]
        is_own = (
            host.partition(":")[0] in _LOOPBACK
            and headers.get("origin", f"http://{host}") == f"http://{host}"
        )
        is_allowed = is_own and secrets.compare_digest(token.encode("utf-8", "replace"), self._token)
        refusal = PlainTextResponse("Open the address that steadfit review printed.", 403)
        await (self._app if is_allowed else refusal)(scope, receive, send_guarded)
