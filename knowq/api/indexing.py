"""`index`."""

from knowq.api.base import Base, operation
from knowq.index.messages import IndexArguments, IndexResult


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
        # Queries need the model on this machine. Deployed workers fetch their own copy.
        if model := named_model(settings.embeddings, self.root):
            download.fetch(model, self._observer.notice)
        arguments = IndexArguments(rebuild=rebuild, download=bool(settings.redis_url))
        return self._run(index_request(self._project, arguments), IndexResult, no_wait, timeout)
