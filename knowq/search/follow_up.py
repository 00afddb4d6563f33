"""Let an index job follow a job that wrote something, when that is worth starting a worker."""

from typing import TypeVar

from knowq.jobs.messages import JobRequest, JobResult, Message
from knowq.jobs.steps import Followed, Step
from knowq.project.root import Project
from knowq.search.embeddings.model import named_model, why_unusable

Result = TypeVar("Result", bound=JobResult)

# The next search takes in fewer documents than this itself, too quickly to be noticed.
_MANY = 200


def index_request(project: Project, arguments: Message | None = None) -> JobRequest:
    given = arguments.model_dump(mode="json", exclude_defaults=True) if arguments else {}
    return JobRequest(kind="index", project=project.root, arguments=given, reads_more=True)


def with_indexing(step: Step, result: Result, written: int) -> Result | Followed:
    model = named_model(step.settings.embeddings, step.project.root)
    if written >= _MANY or (written and model and not why_unusable(model)):
        return Followed(result, index_request(step.project))
    return result
