"""The index job. Its plan takes in the records' words. Its parts read commits, and embed."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial

from knowq.history.index import KEY, CommitIndex
from knowq.index.messages import Batch, Embedded, IndexArguments, IndexResult, Surveyed
from knowq.jobs.steps import Failed, Parts, Plan, Step, Steps
from knowq.project.links import links_of
from knowq.search.collections import (
    Collection,
    collections_of,
    index_folder,
    remove_indexes_of_gone_worktrees,
    rule_collections,
    shared_collections,
)
from knowq.search.embeddings import download, store
from knowq.search.embeddings.model import Model, named_model, why_unusable
from knowq.search.index import Index, SourceIndex
from knowq.system.errors import KnowqError, Outage
from knowq.vaults.vault_file import load_vaults

# Some seconds of work: enough to repay loading the model, and few enough to share out.
_PASSAGES_A_BATCH = 256
_COMMITS_A_BATCH = 2_000
_MOST_BATCHES = 200
# So many take some minutes. Older ones are found by their words, and ordered by the judge.
_EMBEDDED_COMMITS = 25_000
_MOST_WARNINGS = 20
_SECONDS_A_TURN = 30


def plan(step: Step, arguments: IndexArguments) -> Plan[Surveyed, Batch]:
    step.confine(index_folder(step.project))
    model, warnings = _model(step, arguments)
    remove_indexes_of_gone_worktrees(step.project)
    documents, batches, failures = 0, list[Batch](), []
    for collection in _collections(step):
        try:
            with _opened(step, collection) as index:
                _update(step, index, rebuild=arguments.rebuild)
                documents += (count := index.totals()[0])
                warnings += index.problems()
                if model and count:
                    index.mended(partial(store.adopt, index, model))
                    batches += batched(_name(collection), store.waiting(index))
        except Outage:
            raise
        except KnowqError as error:
            failures.append(f"{collection.vault.name} was left out. {error}")
    if arguments.rebuild or not step.settings.history:
        CommitIndex(step.project, is_wanted=False).discard()
    with _history(step) as history:
        batches += _commit_batches(history, model)
        warnings += history.problems() if history.problem else []
    surveyed = Surveyed(
        documents=documents,
        model=model.name if model else None,
        warnings=warnings[:_MOST_WARNINGS],
        failures=failures,
    )
    return Plan(surveyed, {f"batch-{number}": each for number, each in enumerate(batches, 1)})


def embed(step: Step, batch: Batch) -> Embedded:
    model = named_model(step.settings.embeddings, step.project.root) if batch.embeds else None

    def fill(index: Index) -> int:
        return store.fill(index, model, batch.first, batch.last, step.progressed) if model else 0

    if batch.collection == KEY:
        with _history(step) as history:
            read = history.mended(partial(history.read, batch.first, batch.last))
            return Embedded(commits=read, passages=fill(history))
    for collection in (each for each in _collections(step) if _name(each) == batch.collection):
        with _opened(step, collection) as index:
            return Embedded(passages=fill(index))
    return Embedded()


def finish(
    step: Step,
    arguments: IndexArguments,
    surveyed: Surveyed,
    outcomes: Mapping[str, Embedded | Failed],
) -> IndexResult:
    for collection in _collections(step):
        # What is left now goes with a later job.
        with suppress(KnowqError, OSError, sqlite3.Error), _opened(step, collection) as index:
            if index.path.exists():
                store.tidy(index)
    with _history(step) as history:
        commits = history.count()
    reasons = {each.reason for each in outcomes.values() if isinstance(each, Failed)}
    failed = [f"Some texts were not indexed. {reason}" for reason in sorted(reasons)]
    return IndexResult(
        documents=surveyed.documents,
        commits=commits,
        embedded=sum(each.passages for each in outcomes.values() if isinstance(each, Embedded)),
        model=surveyed.model,
        warnings=surveyed.warnings,
        failures=[*surveyed.failures, *failed],
    )


def batched(
    collection: str, waiting: Sequence[tuple[int, int]], least: int = _PASSAGES_A_BATCH
) -> Iterator[Batch]:
    """Share out documents, each given by its number and the passages that it lacks."""
    size = max(least, sum(passages for _, passages in waiting) / _MOST_BATCHES)
    first, held = None, 0
    for number, passages in waiting:
        first, held = first or number, held + passages
        if held >= size or number == waiting[-1][0]:
            yield Batch(collection=collection, first=first, last=number)
            first, held = None, 0


def _collections(step: Step) -> list[Collection]:
    found = [*collections_of(load_vaults(step.project)), *rule_collections(step.project)]
    for link in links_of(step.project):
        with suppress(KnowqError, OSError):  # A search says what is wrong with it.
            theirs = shared_collections(load_vaults(link.project))
            found += (each._replace(project=link.name) for each in theirs)
    return found


def _name(collection: Collection) -> str:
    return f"{collection.project}:{collection.key}" if collection.project else collection.key


def _commit_batches(index: CommitIndex, model: Model | None) -> list[Batch]:
    """The words of all before the meanings of any, and each from the newest commit back."""
    unread = dict.fromkeys(index.unread()[::-1], 1)
    reads = batched(KEY, [*unread.items()], _COMMITS_A_BATCH)
    batches = [each.model_copy(update={"embeds": False}) for each in reads][::-1]
    if model:
        index.mended(partial(store.adopt, index, model))
        waiting = unread | dict(store.waiting(index))
        recent = [(n, waiting[n]) for n in index.latest(_EMBEDDED_COMMITS)[::-1] if n in waiting]
        batches += [*batched(KEY, recent)][::-1]
    return batches


@contextmanager
def _history(step: Step) -> Iterator[CommitIndex]:
    """At the HEAD of this moment, which may have moved since the plan."""
    step.confine(index_folder(step.project))
    with closing(CommitIndex(step.project, step.settings.history)) as index:
        index.may_use_copy = False
        index.update_graph()
        yield index


def _model(step: Step, arguments: IndexArguments) -> tuple[Model | None, list[str]]:
    if (model := named_model(step.settings.embeddings, step.project.root)) is None:
        return None, []
    if arguments.download:
        download.fetch(model)
    problem = why_unusable(model)
    if not problem and (failure := model.download_failure) and not model.judge.is_here:
        return model, [f"The judge could not be downloaded ({failure}), so hooks give no commits."]
    return (None, [str(problem)]) if problem else (model, [])


def _update(step: Step, index: SourceIndex, *, rebuild: bool) -> None:
    if rebuild:
        index.discard()
    index.update(_SECONDS_A_TURN)
    while not index.is_current:
        step.progressed()
        index.update(_SECONDS_A_TURN)


def _confine_files(step: Step, index: SourceIndex) -> None:
    """Of all that is read, only folders and the buffer may be links."""
    changes = index.source.changes("")
    folders = {(step.project.root / name).parent for name in (changes.stamps if changes else ())}
    for path in (*folders, step.project.buffer_file):
        step.confine(path)


@contextmanager
def _opened(step: Step, collection: Collection) -> Iterator[SourceIndex]:
    step.confine(index_folder(step.project))
    linked = (each.project for each in links_of(step.project) if each.name == collection.project)
    project = next(linked, step.project)
    step.confine(project.root)
    with closing(collection.open(project)) as index:
        if step.settings.workspaces and collection.kind != "item":
            _confine_files(step, index)
        index.may_use_copy = False  # Work on a private copy would be for nothing.
        yield index


STEPS = Steps(IndexArguments, Surveyed, plan, finish, Parts(Batch, Embedded, embed), replans=True)
