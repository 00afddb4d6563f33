"""`knowq index`, and the one download that a person's other commands may set off unasked."""

from collections.abc import Callable
from contextlib import suppress

from knowq.client.jobs import JobClient
from knowq.index.messages import IndexArguments, IndexResult
from knowq.jobs.messages import JobRunner
from knowq.project.root import Project
from knowq.project.settings import Settings
from knowq.search.collections import has_own_knowledge
from knowq.search.embeddings import download
from knowq.search.embeddings.model import named_model, why_unusable
from knowq.search.follow_up import index_request
from knowq.system.errors import KnowqError


def run_index(
    project: Project, settings: Settings, rebuild: bool, runner: JobRunner
) -> IndexResult:
    # Queries need the model on this machine. Deployed workers fetch their own copy.
    if model := named_model(settings.embeddings, project.root):
        download.fetch(model, runner.notice)
    arguments = IndexArguments(rebuild=rebuild, download=bool(settings.redis_url))
    return runner.run(index_request(project, arguments), IndexResult)


def fetch_model_unasked(project: Project, notice: Callable[[str], None]) -> None:
    """Have a worker download a missing model and embed. Never call it for a hook or a demo."""
    with suppress(KnowqError, OSError):  # The command itself has succeeded.
        client = JobClient(project.root)
        model = named_model(client.settings.embeddings, project.root)
        if model and has_own_knowledge(project) and download.take_turn(model):
            announcement = download.notice(model)
            client.submit(index_request(project, IndexArguments(download=True)))
            notice(announcement)


def embed_soon(project: Project) -> None:
    """Have a worker embed what is new, if the model is here."""
    with suppress(KnowqError, OSError):
        client = JobClient(project.root)
        model = named_model(client.settings.embeddings, project.root)
        if model and not why_unusable(model):
            client.submit(index_request(project))
