"""The routes of `oqa serve`."""

import csv
import io
from dataclasses import asdict
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from oqa.api import KnowledgeBase
from oqa.display.charts import choose_chart
from oqa.display.tables import format_cells, format_csv_cell, is_table, list_csv_rows
from oqa.kbs.errors import OqaError
from oqa.results import Result
from oqa.serialization import dump_json
from oqa.server.feedback import Feedback
from oqa.server.guard import SameSiteOnly
from oqa.server.requests import MAX_INTEGER, check_body, get_flag, get_number, read_json_body
from oqa.server.uploads import MAX_UPLOAD_BYTES, Uploads
from oqa.store_selection import StoreSelector

PAGE_DIRECTORY = Path(__file__).parent / "data"
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
DEFAULT_FACT_LIMIT = 200
EVIDENCE_PAGE_SIZE = 20


def create_app(selector: StoreSelector, feedback: Feedback) -> Starlette:
    endpoints = _Endpoints(selector, feedback)
    files = {f"/{path.name}": path for path in PAGE_DIRECTORY.iterdir() if path.suffix in MEDIA_TYPES}
    files["/"] = files.pop("/index.html")

    async def send_file(request: Request) -> Response:
        path = files[request.scope["path"]]
        return FileResponse(path, media_type=MEDIA_TYPES[path.suffix])

    return Starlette(
        routes=[
            *(Route(address, send_file) for address in files),
            Route("/api/ask", endpoints.ask_question),
            Route("/api/ask.csv", endpoints.download_csv),
            Route("/api/evidence", endpoints.read_evidence),
            Route("/api/describe", endpoints.describe_name),
            Route("/api/complete", endpoints.complete_text),
            Route("/api/status", endpoints.get_status),
            Route("/api/sources", endpoints.list_sources),
            Route("/api/entities/{number:int}", endpoints.list_facts),
            Route("/api/feedback", endpoints.save_mark, methods=["POST"]),
            Route("/api/corrections", endpoints.list_corrections),
            Route("/api/corrections/{id:int}", endpoints.undo_correction, methods=["DELETE"]),
            Route("/api/terms", endpoints.add_term, methods=["POST"]),
            Route("/api/terms", endpoints.remove_term, methods=["DELETE"]),
            Route("/api/files", endpoints.load_file, methods=["POST"]),
        ],
        middleware=[Middleware(SameSiteOnly)],
        exception_handlers={OqaError: _send_error},
    )


class _Endpoints:
    def __init__(self, selector: StoreSelector, feedback: Feedback) -> None:
        self._get_kb, self._feedback, self._uploads = selector.get_current, feedback, Uploads(selector.own)

    def ask_question(self, request: Request) -> Response:
        result = _ask(self._get_kb(), request)
        fields = result.to_dict()
        if get_flag(request, "cells"):
            fields |= {"cells": format_cells(result), "is_table": is_table(result), "chart": choose_chart(result)}
        return _send_json(fields, 400 if result.status == "error" else 200)

    def download_csv(self, request: Request) -> Response:
        result = _ask(self._get_kb(), request)
        if result.status in ("unknown", "error"):
            raise OqaError(result.reason)
        text = io.StringIO()
        csv.writer(text).writerows(map(format_csv_cell, row) for row in list_csv_rows(result))
        # Without a byte order mark, Excel decodes the file in the system's code page.
        content = text.getvalue().encode("utf-8-sig", "backslashreplace")
        return Response(content, 200, {"Content-Disposition": 'attachment; filename="answers.csv"'}, "text/csv")

    def read_evidence(self, request: Request) -> Response:
        kb = self._get_kb()
        with kb.store.read():
            page = kb.read_evidence(
                _ask(kb, request),
                get_number(request, "index", int) or 0,
                sources=request.query_params.getlist("source"),
                offset=get_number(request, "offset", int) or 0,
                limit=EVIDENCE_PAGE_SIZE,
            )
        return _send_json(page.to_dict())

    def describe_name(self, request: Request) -> Response:
        description = self._get_kb().describe(
            request.query_params.get("name"),
            examples=get_flag(request, "examples", "1"),
            entity=get_number(request, "entity", int),
            fact_limit=get_number(request, "limit", int) or DEFAULT_FACT_LIMIT,
        )
        return _send_json(description.to_dict())

    def complete_text(self, request: Request) -> Response:
        return _send_json([asdict(each) for each in self._get_kb().complete(request.query_params.get("text", ""))])

    def get_status(self, request: Request) -> Response:
        kb = self._get_kb()
        return _send_json(
            {"is_starter": kb.is_starter, "max_upload_bytes": MAX_UPLOAD_BYTES, "sources": _list_sources(kb)}
        )

    def list_sources(self, request: Request) -> Response:
        return _send_json(_list_sources(self._get_kb()))

    def list_facts(self, request: Request) -> Response:
        limit = get_number(request, "limit", int) or DEFAULT_FACT_LIMIT
        facts = self._get_kb().facts(min(request.path_params["number"], MAX_INTEGER), limit=limit)
        return _send_json([fact.to_dict() for fact in facts])

    async def save_mark(self, request: Request) -> Response:
        mark = await read_json_body(request)

        def save() -> Response:
            kb = self._get_kb()
            query = _ask(kb, request).query if get_number(request, "pick", int) else None
            return _send_json(self._feedback.save_mark(kb, mark, query))

        return await run_in_threadpool(save)

    def list_corrections(self, request: Request) -> Response:
        return _send_json([each.to_dict() for each in self._get_kb().corrections.list()])

    def undo_correction(self, request: Request) -> Response:
        return _send_json(self._feedback.undo_correction(self._get_kb(), request.path_params["id"]).to_dict())

    async def add_term(self, request: Request) -> Response:
        match await read_json_body(request):
            case {"name": str(name), "definition": str(definition)}:
                return _send_json(asdict(await run_in_threadpool(lambda: self._get_kb().terms.add(name, definition))))
        raise OqaError('Send {"name": TEXT, "definition": TEXT}.')

    def remove_term(self, request: Request) -> Response:
        self._get_kb().terms.remove(request.query_params.get("name", ""))
        return _send_json({})

    async def load_file(self, request: Request) -> Response:
        check_body(request, "application/octet-stream", MAX_UPLOAD_BYTES)
        return _send_json(await self._uploads.load_file(request.query_params.get("name", ""), request.stream()))


def _ask(kb: KnowledgeBase, request: Request) -> Result:
    sources, explain = request.query_params.getlist("source"), get_flag(request, "explain")
    question, min_confidence = request.query_params.get("q", ""), get_number(request, "min_confidence", float, 1)
    [result] = kb.ask_many([question], sources=sources, min_confidence=min_confidence, explain=explain)
    if number := get_number(request, "pick", int):
        return kb.pick_reading(result, number, sources=sources, explain=explain)
    return result


def _list_sources(kb: KnowledgeBase) -> list[dict[str, object]]:
    return [{"name": source.name, "facts": source.facts} for source in kb.sources()]


def _send_json(value: object, status_code: int = 200) -> Response:
    return Response(dump_json(value), status_code, media_type="application/json")


async def _send_error(request: Request, error: Exception) -> Response:
    return _send_json({"status": "error", "reason": str(error)}, 400)
