"""Why a question has no source to cite, and what to try next."""

from collections.abc import Sequence

from knowq.curate.messages import Cause, Weakness
from knowq.curate.review.section import Section
from knowq.curate.review.sources import Source
from knowq.curate.search.catalog import KEYLESS, folder_of
from knowq.research.details import CuratorDetails

_MOST_WORDS = 4


def weakness_of(section: Section) -> Weakness | None:
    if not (cause := _cause(section)):
        return None
    unmatched = (
        section.unmatched[:_MOST_WORDS] if cause in ("unanswered", "below_threshold") else []
    )
    return Weakness(cause=cause, unmatched=unmatched, advice=_advice(cause, section))


def _cause(section: Section) -> Cause | None:
    if not (history := section.history):
        return None
    readable = [each for each in section.sources if each.fetch != "unavailable"]
    if any(_may_answer(each, section) for each in readable):
        return None
    curator = history.curator
    if curator and not curator.ok:
        return "failed"
    if history.is_reworded:
        return "reworded"
    if section.sources and (not readable or any(each.answers for each in section.sources)):
        return "unreadable"
    deleted = [each for each in section.set_apart if each.apart == "deleted"]
    if any(history.source(e.entry).apart is None and e.answers is not False for e in deleted):
        return "deleted"
    if section.sources:
        return "unanswered"
    if not curator:
        return "not_curated" if history.batch is None else "no_hits"
    return "below_threshold" if any(each.hits for each in curator.searches) else "no_hits"


def _may_answer(source: Source, section: Section) -> bool:
    """Where nobody has judged that, another tool's high score will do, or the right words."""
    if source.answers is not None:
        return source.answers
    if source.tier == "primary" and not source.details:
        return True
    passage, matched = section.excerpt(source)
    if not (passage and section.words):
        return True
    # The longest word tends to be the telling one.
    return 2 * len(matched) > len(section.words) and max(section.words, key=len) in matched


def _advice(cause: Cause, section: Section) -> str:
    again = f"`knowq curate --sub-question-ids {section.id}`"
    match cause:
        case "not_curated":
            return f"Run {again}."
        case "failed":
            return f"Once the cause is gone, run {again}."
        case "reworded":
            return f"Run {again} to find sources for the new wording."
        case "deleted":
            return f"Restore the files, or run {again} to find others."
        case "unreadable":
            return (
                "Open the sources in a browser, save them into a folder, and curate again with "
                "--search folder:PATH."
            )
    return _how_to_search(section.curator, found_nothing=cause == "no_hits")


def _how_to_search(curator: CuratorDetails | None, *, found_nothing: bool) -> str:
    providers = [each.provider for each in curator.searches] if curator else []
    steps = [
        "Ask in fewer or more common words" if found_nothing else "Reword it in the field's terms"
    ]
    if curator and any(each.error for each in curator.searches):
        return "Curate it again, since some searches failed."
    if providers and all(map(folder_of, providers)):
        steps += ["search another folder or the web (--search)"]
        if curator and curator.relevance_by == "words":
            steps.insert(1, "run `knowq index` so that synonyms count")
    elif providers and all(folder_of(each) or each in KEYLESS for each in providers):
        steps += ["search the open web (--search searxng, tavily or brave)"]
    else:
        steps += ["give the question `queries` or `candidate_domains` in plan.json"]
    return f"{_either(steps)}; then curate again."


def _either(choices: Sequence[str]) -> str:
    return ", or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))
