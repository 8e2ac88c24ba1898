"""Serving a session on loopback until the user stops it."""

import os
import secrets
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress

import uvicorn

from steadfit.errors import InputError
from steadfit.review.session import Session
from steadfit.web.app import Writer, application

_LOOPBACK = "127.0.0.1"


def listening_on(port: int) -> socket.socket:
    """Port 0 is any that is free."""
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Choose another."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for an ACK
    return listener


def serve(
    listener: socket.socket, session: Session, writers: Mapping[str, Writer], announce: Callable[[str], None]
) -> None:
    token = secrets.token_urlsafe(24)
    app = application(session, writers, token)
    config = uvicorn.Config(
        app, log_level="error", lifespan="off", ws="none", proxy_headers=False, timeout_graceful_shutdown=1
    )
    threading.Thread(target=session.keep_fitting, daemon=True).start()
    announce(f"http://{_LOOPBACK}:{listener.getsockname()[1]}/{token}/")
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
