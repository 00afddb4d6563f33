"""Let in only the browser that has the printed address, and no site that it has open."""

import hmac
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from knowq.pages.records import POLICY
from producers.web.peer import user_of

ADDRESS = "127.0.0.1"
NO_FRAMES = "frame-ancestors 'none'"

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": f"{POLICY}; {NO_FRAMES}",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # With none at all, a browser would hide a form's Origin.
    "X-Content-Type-Options": "nosniff",
}
_NO_LOGIN = "To log in, open the address that `knowq serve` has printed. Each start has a new one."


class Guard:
    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._secret = app, secrets.token_urlsafe(24)
        self._hosts = [name + f":{port}" * (port != 80) for name in (ADDRESS, "localhost")]
        self._cookie = f"knowq-{port}"  # A host's ports share their cookies.
        self._tickets: set[str] = set()
        self.login = self._address(self._secret)

    def ticket(self) -> str:
        """An address that logs in once, since other users can read a browser's command line."""
        self._tickets.add(ticket := secrets.token_urlsafe(24))
        return self._address(ticket)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        await (self._own_answer(Request(scope)) or self._app)(scope, receive, with_headers)

    def _own_answer(self, request: Request) -> Response | None:
        # Another name may be a stranger's that resolves to this machine.
        if (host := request.headers.get("host")) not in self._hosts:
            return PlainTextResponse(f"This page is only at {self._hosts[0]}.", 403)
        own, is_read = f"http://{host}", request.method in ("GET", "HEAD")
        if request.headers.get("origin", own if is_read else None) != own:
            return PlainTextResponse("Only this page's own forms may ask for that.", 403)
        token = request.query_params.get("token", "")
        if is_read and (token in self._tickets or _is_same(token, self._secret)):
            self._tickets.discard(token)
            response = RedirectResponse(request.url.remove_query_params("token"), 303)
            response.set_cookie(self._cookie, self._pass(request), httponly=True, samesite="lax")
            return response
        is_in = _is_same(request.cookies.get(self._cookie, ""), self._pass(request))
        return None if is_in else PlainTextResponse(_NO_LOGIN, 403)

    def _pass(self, request: Request) -> str:
        """Browsers show a cookie to every port, so it holds only for the user who logged in."""
        user = user_of(request.scope["client"], request.scope["server"])
        return hmac.new(self._secret.encode(), str(user).encode(), "sha256").hexdigest()

    def _address(self, token: str) -> str:
        return f"http://{self._hosts[0]}/?token={token}"


def _is_same(given: str, expected: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), expected.encode())
