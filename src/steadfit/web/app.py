"""The page's routes. Each is a call on the session, or on a view of it."""

import shutil
import tempfile
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from steadfit.embed.images import as_jpeg, located
from steadfit.errors import InputError
from steadfit.review.session import Session
from steadfit.review.spelling import UNSURE
from steadfit.web.guard import Guard
from steadfit.web.views import Views

Writer = Callable[[Any, Path], None]

_SIDES = {False: 900, True: 96}
_PRELOADED = 3


def application(session: Session, writers: Mapping[str, Writer], token: str) -> ASGIApp:
    """`writers` write each file that can be downloaded, by its name, from a model."""
    page = _Page(session, writers)
    routes = [
        Route("/state", page.state),
        Route("/next", page.next),
        Route("/row/{row:int}", page.row),
        Route("/rows", page.rows),
        Route("/answer", page.answer, methods=["POST"]),
        Route("/image/{row:int}/{column:int}", page.image),
        Route("/download/{name}", page.download),
        Mount("/", StaticFiles(packages=[("steadfit.web", "static")], html=True)),
    ]
    handlers = dict.fromkeys([InputError, OSError], _problem)
    return Guard(Starlette(routes=[Mount(f"/{token}", routes=routes)], exception_handlers=handlers), token)


class _Page:
    def __init__(self, session: Session, writers: Mapping[str, Writer]) -> None:
        self._session, self._views, self._writers = session, Views(session), writers
        self._writing = threading.Lock()  # the table's file has one position to read from

    def state(self, _: Request) -> Response:
        self._session.follow_the_file()
        return JSONResponse(self._state())

    def next(self, _: Request, saved: str | None = None) -> Response:
        rows = self._session.upcoming(_PRELOADED)
        preload = [f"image/{row}/{index}" for row in rows[1:] for index in range(len(self._views.images))]
        card = self._views.card(rows[0]) if rows else None
        page = {"state": self._state(), "card": card, "preload": preload, "saved": saved}
        return JSONResponse(page, background=BackgroundTask(self._prepare, rows))

    def row(self, request: Request) -> Response:
        return JSONResponse(
            {"state": self._state(), "card": self._views.card(self._row(request.path_params["row"]))}
        )

    def rows(self, request: Request) -> Response:
        start = request.query_params.get("start", "")
        return JSONResponse(self._views.table(request.query_params, int(start) if start.isdecimal() else 0))

    async def answer(self, request: Request) -> Response:
        """The body has a `row`, and a `label` or null. If `typed`, that need be no known class."""
        try:
            body = await request.json()
            row, label = self._row(body["row"]), body["label"]
        except (ValueError, TypeError, KeyError):
            raise HTTPException(400) from None
        if body.get("typed") and isinstance(label, str):
            label = self._session.as_label(label, insist=bool(body.get("insist")))
        elif label not in (None, UNSURE, *self._session.classes):
            raise InputError(f"{label!r} is none of the classes.")
        await run_in_threadpool(self._session.answer, row, label)
        return await run_in_threadpool(self.next, request, label)

    def image(self, request: Request) -> Response:
        """Named by its cell and never by a path, and sent as pixels alone."""
        row, index = self._row(request.path_params["row"]), request.path_params["column"]
        table = self._session.data.table
        if index >= len(self._views.images) or not table:
            raise HTTPException(404)
        path = located(
            str(self._session.frame[self._views.images[index]][row]).strip(), table.conventions.folder
        )
        side = _SIDES["small" in request.query_params]
        content = as_jpeg(path, 2 * side, side, quality=92)
        return Response(content, headers={"Cache-Control": "private, max-age=600"}, media_type="image/jpeg")

    def download(self, request: Request) -> Response:
        if (name := request.path_params["name"]) not in self._writers:
            raise HTTPException(404)
        model, folder = self._session.current().model, Path(tempfile.mkdtemp())
        try:
            with self._writing:
                self._writers[name](model, folder / name)
        except BaseException:
            shutil.rmtree(folder)
            raise
        return FileResponse(folder / name, filename=name, background=BackgroundTask(shutil.rmtree, folder))

    def _prepare(self, rows: list[int]) -> None:
        for row in rows[:1]:
            self._session.line(row)
        for row in rows[1:]:
            self._views.card(row)

    def _state(self) -> dict[str, Any]:
        return self._views.state() | {"downloads": list(self._writers)}

    def _row(self, row: Any) -> int:
        if type(row) is not int or not 0 <= row < len(self._session.data.y):
            raise HTTPException(404)
        return row


def _problem(_: Request, error: Exception) -> Response:
    message = (
        f"{error.filename}: {error.strerror}."
        if isinstance(error, OSError) and error.filename
        else str(error)
    )
    return JSONResponse({"error": message}, 422)
