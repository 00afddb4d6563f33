"""`index`, and the one download that a person's other commands may set off."""

from collections.abc import Callable
from contextlib import suppress

from knowq.api.base import Base, operation
from knowq.index.messages import IndexArguments, IndexResult
from knowq.project.root import Project
from knowq.system.errors import KnowqError


class Indexing(Base):
    @operation
    def index(
        self, *, rebuild: bool = False, no_wait: bool = False, timeout: float | None = None
    ) -> IndexResult:
        """Bring the index up to date, and fetch the model if need be."""
        from knowq.search.embeddings import download
        from knowq.search.embeddings.model import named_model
        from knowq.search.following import index_request

        settings = self._settings()
        model = named_model(settings.embeddings, self.root)
        # Queries need the model on this machine. Deployed workers fetch their own copy.
        if model and download.is_needed(model):
            if not download.is_under_way(model):
                self._observer.notice(download.notice(model))
            download.fetch(model)
        arguments = IndexArguments(rebuild=rebuild, download=bool(settings.redis_url))
        return self._run(index_request(self._project, arguments), IndexResult, no_wait, timeout)


def fetch_model_unasked(project: Project, notice: Callable[[str], None]) -> None:
    """Have a worker download a missing model and embed. Never call it for a hook or a demo."""
    from knowq.client.jobs import JobClient
    from knowq.search.collections import has_own_knowledge
    from knowq.search.embeddings import download
    from knowq.search.embeddings.model import named_model
    from knowq.search.following import index_request

    with suppress(KnowqError, OSError):  # The command itself has succeeded.
        client = JobClient(project.root)
        model = named_model(client.settings.embeddings, project.root)
        if model and not model.is_here and has_own_knowledge(project) and download.take_turn(model):
            client.submit(index_request(project, IndexArguments(download=True)))
            notice(download.notice(model))
