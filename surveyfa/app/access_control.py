"""Access control: only same-origin loopback requests whose path has the session token are accepted."""

import secrets

from flask import Flask, Response, abort, request

SECURITY_HEADERS = frozendict(
    {
        "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
        "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cache-Control": "no-store",
    }
)
FIGURE_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"


def register_access_control(app: Flask, token: str) -> None:
    """Make `app` reject requests with the wrong host, origin or `token`, and send security headers.

    The token is in the path, because a cookie would also be sent to every other port of this host.
    """

    @app.before_request
    def check_request() -> None:
        host, port = request.headers.get("Host", ""), request.environ["SERVER_PORT"]
        is_local_host = host in (f"127.0.0.1:{port}", f"localhost:{port}")
        # Browsers send Origin with every method except GET and HEAD, so only those may omit it.
        origin = request.headers.get("Origin", f"http://{host}" if request.method in ("GET", "HEAD") else "")
        has_token = secrets.compare_digest(f"{request.path}/".split("/")[1].encode(), token.encode())
        if not (is_local_host and origin == f"http://{host}" and has_token):
            abort(403, "Open the URL that `surveyfa app` printed when it started.")

    @app.after_request
    def add_security_headers(response: Response) -> Response:
        for name, value in SECURITY_HEADERS.items():
            response.headers.setdefault(name, value)
        return response
