"""A question as `knowq candidates` lists it, with what to try if no source answers it."""

from knowq.curate.messages import Cause, ListedQuestion, ListedSource, Weakness
from knowq.curate.providers.catalog import KEYLESS, folder_of
from knowq.curate.review.project import Section
from knowq.curate.review.sources import Source
from knowq.curate.scores.relevance import is_a_name
from knowq.text.credentials import redact

_MOST_WORDS = 4


def listed_question(section: Section) -> ListedQuestion:
    return ListedQuestion(
        id=section.id,
        query=section.question,
        weakness=weakness_of(section),
        sources=[listed_source(each, section) for each in (*section.sources, *section.set_apart)],
    )


def listed_source(source: Source, section: Section) -> ListedSource:
    heading, passage, matched = section.excerpt(source)
    return ListedSource(
        url=redact(source.url),
        title=source.title,
        score=source.score,
        tier=source.tier,
        answers=source.answers,
        fetch="deleted" if source.apart == "deleted" else source.fetch,
        fetch_problem=source.fetch_problem,
        heading=heading,
        passage=passage,
        matched=matched,
        set_apart=source.apart,
        status=source.details.status if source.details else None,
        status_word=source.details.status_word if source.details else "",
    )


def weakness_of(section: Section) -> Weakness | None:
    if not (cause := _cause(section)):
        return None
    unmatched = section.unmatched[:_MOST_WORDS] if cause == "unanswered" else []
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
        return "only_a_name" if is_a_name(section.question) else "unanswered"
    if not curator:
        return "not_curated" if history.batch is None else "no_hits"
    return "below_threshold" if any(each.hits for each in curator.searches) else "no_hits"


def _may_answer(source: Source, section: Section) -> bool:
    """Where nobody has judged that, another tool's high score will do, or the right words."""
    if source.answers is not None:
        return source.answers
    if source.tier == "primary" and not source.details:
        return True
    _, passage, matched = section.excerpt(source)
    if not (passage and section.words):
        return True
    # The longest word tends to be the telling one.
    return 2 * len(matched) > len(section.words) and max(section.words, key=len) in matched


def _advice(cause: Cause, section: Section) -> str:
    search = (word for name in section.providers for word in ("--search", name))
    again = f"`{section.command('curate', '--sub-question-ids', section.id, *search)}`"
    match cause:
        case "only_a_name":
            return "Ask what you want to know about it; then curate again."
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
    return _how_to_search(section, found_nothing=cause == "no_hits")


def _how_to_search(section: Section, *, found_nothing: bool) -> str:
    searches = section.curator.searches if section.curator else []
    if any(each.error for each in searches):
        return "Curate it again, since some searches failed."
    steps = ["Ask in more common words" if found_nothing else "Reword it in the field's terms"]
    is_english = section.language.code == "en"  # The model knows no other.
    by_words = section.curator and section.curator.relevance_by == "words"
    if by_words and is_english and not found_nothing:
        steps.append("run `knowq index` so that synonyms count")
    if searches and all(folder_of(each.provider) for each in searches):
        steps.append("search another folder or the web (--search)")
    elif searches and all(folder_of(e.provider) or e.provider in KEYLESS for e in searches):
        steps.append("search the open web (--search searxng, tavily or brave)")
    else:
        steps.append("give the question `queries` or `candidate_domains` in plan.json")
    return f"{', '.join(steps[:-1])}, or {steps[-1]}; then curate again."
