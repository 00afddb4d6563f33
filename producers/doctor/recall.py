"""Check the model and the index. This neither downloads nor loads the model."""

from collections.abc import Iterator
from contextlib import closing

from knowq.project.root import Project
from knowq.project.settings import Settings
from knowq.search.collections import collections_of
from knowq.search.embeddings import download, store
from knowq.search.embeddings.model import Model, named_model, why_unusable
from knowq.system.errors import KnowqError
from knowq.text.decoding import counted
from knowq.vaults.vault_file import load_vaults
from producers.doctor.findings import Finding, ok, skipped, warning

_SECONDS_AN_INDEX = 2
_MOST_PROBLEMS = 10


def check_recall(project: Project, settings: Settings) -> Iterator[Finding]:
    model = named_model(settings.embeddings, project.root)
    if model is None:
        yield ok("Search goes by words only, since KNOWQ_EMBEDDINGS is off.")
    elif problem := why_unusable(model):
        is_untried = model.is_on_hub and not model.attempt_file.exists()
        yield (skipped if is_untried else warning)(problem.cause, problem.fix)
        model = None
    elif model.is_on_hub and not model.judge.is_here:
        cause = "The judge has not been downloaded, so hooks give no commits."
        yield warning(cause, "`knowq index` fetches it.")
    elif download.is_needed(model):
        yield warning(f"The model in {model.folder} is damaged.", "`knowq index` fetches it again.")
    else:
        yield ok(f"Search goes by words and by meaning, with {model.name}.")
    yield from _check_index(project, model)


def _check_index(project: Project, model: Model | None) -> Iterator[Finding]:
    documents, waiting, problems = 0, 0, []
    try:
        for collection in collections_of(load_vaults(project)):
            with closing(collection.open(project)) as index:
                index.update(_SECONDS_AN_INDEX)
                documents += index.totals()[0]
                waiting += store.unembedded(index, model) if model else 0
                problems += index.problems()
    except KnowqError:
        yield skipped("The index was not checked, since a vault cannot be read.")
        return
    for problem in problems[:_MOST_PROBLEMS]:
        yield warning(problem, "Until then, searches leave this file out.")
    held = f"The index has {counted(documents, 'document')}"
    if waiting:
        yield skipped(
            f"{held}; {waiting:,} can be found only by words so far.", "Run `knowq index`."
        )
    else:
        yield ok(f"{held}.")
