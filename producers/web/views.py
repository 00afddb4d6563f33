"""What each address shows. Reading a page changes nothing."""

import secrets
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args
from urllib.parse import quote, urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from knowq import Knowq
from knowq.aging.messages import Commit, FoundItem, SearchResult
from knowq.aging.standing import STATUSES
from knowq.documents.reader import format_of
from knowq.git.tree import Tree
from knowq.jobs.messages import describe_result
from knowq.jobs.record import JobState
from knowq.pages.environment import assets
from knowq.pages.records import STYLES, Addresses, picture_file, templates
from knowq.project.links import OWN, links_of
from knowq.project.root import Project
from knowq.review.messages import Entry
from knowq.search.documents import Kind
from knowq.system.errors import KnowqError, explained
from knowq.vaults.base import short_hash
from knowq.vaults.library import NoSuchItem
from producers.web.guard import NO_FRAMES

Typed = Mapping[str, str]

_FOLDER = Path(__file__).parent
_TEMPLATES = templates(_FOLDER / "templates")
_FILTERS = ("kind", "status", "category", "file", "since", "project")
_FOUND, _LISTED, _MOST_SHOWN = 10, 30, 2000
_JOBS_READ, _JOBS_SHOWN = 500, 20  # Redis lists those of all projects as one.
_WAITING = {
    "held": "Held blocks",
    "proposal": "Proposals",
    "conflict": "Conflicts",
    "stale": "Stale records",
}


class _Served(Addresses):
    home = "/"

    def asset(self, name: str) -> str:
        return f"/{name}"

    def record(self, id: str) -> str:
        return f"/records/{quote(id, errors='replace')}"

    def file(self, path: str, project: str | None) -> str:
        own = f"/files/{quote(path.rstrip('/'), errors='replace')}"
        return self.view("", file=path, project=project) if project else own

    def link(self, project: str | None, path: str) -> str:
        is_document = format_of(path) is not None
        named = f"{project}:{path}" if project else path
        return self.record(named) if is_document else self.file(path, project)

    def picture(self, project: str | None, path: str) -> str:
        return self.view(f"pictures/{quote(path)}", project=project)

    def view(self, name: str, **fields: object) -> str:
        query = urlencode({key: value for key, value in fields.items() if value}, errors="replace")
        return f"/{name}?{query}" if query else f"/{name}"


def fingerprint(entry: Entry) -> str:
    """A block without a key goes by its line, where another may stand by the time of a click."""
    return short_hash(entry.title, entry.content, entry.detail)


AT = _Served()
_TEMPLATES.filters["fingerprint"] = fingerprint


def knowq_of(request: Request) -> Knowq:
    knowq: Knowq = request.app.state.knowq
    return knowq


def page(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    outcome = request.app.state.outcomes.get(request.query_params.get("done"))
    error = getattr(request.state, "error", None)
    shared = {
        "at": AT,
        "layout": "page.html",
        "name": knowq_of(request).root.name,
        "section": request.url.path.split("/")[1].removeprefix("records"),
        "once": secrets.token_urlsafe(9),
        "said": outcome.said if outcome else [],
        "error": error,
        "warnings": [],
    }
    html = _TEMPLATES.get_template(template).render(shared | values)
    return HTMLResponse(html, 400 if error and status == 200 else status)


def search(request: Request) -> Response:
    """With no words, the timeline."""
    knowq = knowq_of(request)
    asked = {name: request.query_params.get(name, "").strip() for name in ("q", *_FILTERS)}
    filters: dict[str, Any] = {name: asked[name] or None for name in _FILTERS}
    given = request.query_params.get("limit", "")
    usual = _FOUND if asked["q"] else _LISTED
    limit = min(int(given[:9]), _MOST_SHOWN) or usual if given.isdecimal() else usual
    found, problem = SearchResult(items=[]), None
    try:
        if asked["q"]:
            found = knowq.search(asked["q"], limit=limit, **filters)
        else:
            found = knowq.timeline(limit=limit, **filters)
    except KnowqError as error:  # It is shown among the results, and the form stays.
        problem = error
    links = links_of(Project(knowq.root))
    is_cut = _MOST_SHOWN > limit <= max(len(found.items), len(found.commits))
    return page(
        request,
        "search.html",
        asked=asked,
        found=found,
        problem=problem,
        more=3 * limit * is_cut,
        kinds=get_args(Kind),
        statuses=STATUSES,
        projects=[(OWN, "This one"), *((each.name, each.name) for each in links)],
    )


def record(request: Request) -> Response:
    knowq, id = knowq_of(request), request.path_params["id"]
    try:
        shown = knowq.show(id)
    except NoSuchItem:
        if Tree(knowq.root).has(id):  # A record has a link to a document that is none.
            return RedirectResponse(AT.file(id, None), 303)
        raise
    return page(request, "shown.html", record=shown, warnings=shown.warnings)


def files(request: Request) -> Response:
    knowq, path = knowq_of(request), request.path_params["path"].rstrip("/")
    lines = request.query_params.get("lines", "").strip()
    try:
        folder = knowq.folder(f"{path}:{lines}" if lines else path, limit=_FOUND)
    except KnowqError as error:
        folder, request.state.error = knowq.folder(path, limit=_FOUND), error
    return page(
        request,
        "files.html",
        path=folder.path,
        entries=[*folder.entries.items()],
        lines=lines,
        records=folder.records,
        more=len(folder.records) == _FOUND,
        commits=[*map(_as_result, folder.commits)],
        remarks=folder.warnings,
    )


def _as_result(commit: Commit) -> FoundItem:
    place = {"kind": "commit", "vault": "", "path": None, "private": False}
    return FoundItem.model_validate({**dict(commit), **place, "snippet": commit.content})


def review(request: Request, typed: Typed | None = None) -> Response:
    knowq = knowq_of(request)
    waiting, asked = knowq.review(), request.query_params.get("all")
    groups = {kind: [e for e in waiting.entries if e.kind == kind] for kind in _WAITING}
    return page(
        request,
        "review.html",
        section="review",
        groups={kind: entries for kind, entries in groups.items() if entries},
        headings=_WAITING,
        most={kind: _MOST_SHOWN if kind == asked else _FOUND for kind in _WAITING},
        typed=defaultdict(str, typed or {}),
        warnings=waiting.warnings,
    )


def editor(request: Request, typed: Typed | None = None) -> Response:
    knowq, asked = knowq_of(request), request.query_params
    if old := knowq.show(asked["supersedes"]) if asked.get("supersedes") else None:
        kept = "\n".join(path for path in old.files if path not in old.gone)
        typed = {"supersedes": old.id, "category": old.category, "files": kept}
    elif typed is None and (id := asked.get("id")):
        if not (entry := next((e for e in knowq.review().entries if e.id == id), None)):
            raise KnowqError("That proposal is settled already.")
        typed = {"id": id, "title": entry.title, "body": entry.content, "category": entry.category}
    form = page(request, "editor.html", old=old, typed=defaultdict(str, typed or asked))
    form.headers["Cache-Control"] = "private, no-cache"  # So that going back keeps what was typed.
    return form


def jobs(request: Request) -> Response:
    knowq, result = knowq_of(request), ""
    if job_id := request.path_params.get("id"):
        shown = [job := knowq.job(job_id)]
        if job.state is JobState.DONE:
            result = "\n".join(describe_result(job.kind, knowq.wait(job_id)))
    else:
        own = [each for each in knowq.jobs(limit=_JOBS_READ).jobs if each.project == knowq.root]
        shown = [knowq.job(each.job_id) for each in own[:_JOBS_SHOWN]]
    return page(request, "jobs.html", jobs=shown, is_one=bool(job_id), result=result)


def research(request: Request) -> Response:
    from knowq.curate.report.page import render
    from knowq.curate.review.project import review as read
    from knowq.research.layout import ResearchProject, research_projects

    root = knowq_of(request).root
    known = {p.relative_to(root).as_posix(): ResearchProject(p) for p in research_projects(root)}
    if (asked := request.path_params.get("path")) is None:
        listed = [(path, read(each, []), each.candidates.exists()) for path, each in known.items()]
        return page(request, "research.html", projects=listed)
    if asked not in known:
        raise HTTPException(404)
    # The report states its own policy.
    headers = {"Content-Security-Policy": NO_FRAMES}
    return HTMLResponse(render(read(known[asked]), back="/research"), headers=headers)


def picture(request: Request) -> Response:
    own = Project(knowq_of(request).root)
    roots = {None: own.root} | {each.name: each.project.root for each in links_of(own)}
    root = roots.get(request.query_params.get("project"))
    if not (file := root and picture_file(root, Tree(root), request.path_params["path"])):
        raise HTTPException(404)
    # An SVG file that is opened by itself could run a script.
    return FileResponse(file, headers={"Content-Security-Policy": "sandbox; default-src 'none'"})


def _style(request: Request) -> Response:
    return Response(assets(*STYLES), media_type="text/css")


def _script(request: Request) -> Response:
    script = assets("keys.js") + (_FOLDER / "live.js").read_text("utf-8")
    return Response(script, media_type="text/javascript")


def failure(request: Request, error: Exception) -> Response:
    is_missing = isinstance(error, HTTPException | NoSuchItem)
    if isinstance(error, KnowqError | OSError):
        request.state.error = explained(error)
    else:
        request.state.error = KnowqError("There is nothing at this address.")
    return page(request, "error.html", 404 if is_missing else 400)


ERRORS: dict[Any, Any] = dict.fromkeys((KnowqError, OSError, 404, 405), failure)
ROUTES = [
    Route("/", search),
    Route("/records/{id:path}", record),
    Route("/files/{path:path}", files),
    Route("/review", review),
    Route("/save", editor),
    Route("/jobs", jobs),
    Route("/jobs/{id}", jobs),
    Route("/research", research),
    Route("/research/{path:path}", research),
    Route("/pictures/{path:path}", picture),
    Route("/style.css", _style),
    Route("/script.js", _script),
]
