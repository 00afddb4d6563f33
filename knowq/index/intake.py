"""`knowq index`."""

from knowq.index.messages import IndexArguments, IndexResult
from knowq.jobs.messages import JobRunner
from knowq.project.root import Project
from knowq.project.settings import Settings
from knowq.search.embeddings import download
from knowq.search.embeddings.model import named_model
from knowq.search.following import index_request


def run_index(
    project: Project, settings: Settings, rebuild: bool, runner: JobRunner
) -> IndexResult:
    # Queries need the model on this machine. Deployed workers fetch their own copy.
    if model := named_model(settings.embeddings, project.root):
        download.fetch(model, runner.notice)
    arguments = IndexArguments(rebuild=rebuild, download=bool(settings.redis_url))
    return runner.run(index_request(project, arguments), IndexResult)
