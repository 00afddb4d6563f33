"""Read `plan.json`. Models write it and people edit it, so what is harmless is tolerated."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from knowq.jobs.messages import Message
from knowq.research.formats import one_line
from knowq.research.layout import ResearchProject
from knowq.research.urls import as_site
from knowq.system.errors import KnowqError
from knowq.text.credentials import find_credential, redact
from knowq.text.structured import read_json, validated

MAX_QUESTIONS = 500


def _text(value: object) -> object:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = " ".join(value)
    if value is None or type(value) is int:
        return "" if value is None else str(value)
    return one_line(value) if isinstance(value, str) else value


def _lines(value: object) -> object:
    if isinstance(value, str):
        value = value.splitlines()
    if isinstance(value, list):
        return [line for item in value if (line := _text(item)) != ""]
    return () if value is None else value


def _domains(value: object) -> object:
    return _lines(value.replace(",", " ").split() if isinstance(value, str) else value)


def _sites(domains: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(as_site, domains))))


def _file_safe(question_id: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,49}", question_id):
        raise ValueError(
            "an id becomes part of a file name, so use up to 50 letters, digits, dots and "
            "dashes, as in sq-01"
        )
    return question_id


def _not_blank(text: str) -> str:
    if not text:
        raise ValueError("must not be empty")
    return text


Text = Annotated[str, BeforeValidator(_text), Field(max_length=5000)]


class Question(Message):
    id: Annotated[Text, AfterValidator(_file_safe)]
    query: Annotated[Text, AfterValidator(_not_blank)]
    search_guidance: Text = ""
    theme_label: Text = ""
    candidate_domains: Annotated[
        tuple[str, ...], BeforeValidator(_domains), AfterValidator(_sites)
    ] = ()
    queries: Annotated[tuple[Text, ...], BeforeValidator(_lines), Field(max_length=20)] = ()
    """The author's own searches, which replace the generated ones."""


class ResearchPlan(Message):
    topic: Text = ""
    market: Annotated[Text, AfterValidator(str.lower)] = ""
    output_language: Text = ""
    sub_questions: tuple[Question, ...]

    @model_validator(mode="before")
    @classmethod
    def _number_questions(cls, plan: Any) -> Any:
        if not isinstance(plan, dict) or not isinstance(plan.get("sub_questions"), list):
            return plan
        if not 1 <= len(plan["sub_questions"]) <= MAX_QUESTIONS:
            raise ValueError(f"sub_questions must list between 1 and {MAX_QUESTIONS} questions")
        questions = ({"query": q} if isinstance(q, str) else q for q in plan["sub_questions"])
        numbered = [
            q | {"id": f"sq-{n:02}"} if isinstance(q, dict) and q.get("id") in (None, "") else q
            for n, q in enumerate(questions, 1)
        ]
        return plan | {"sub_questions": numbered}

    @model_validator(mode="after")
    def _ids_differ(self) -> "ResearchPlan":
        seen = set()
        for index, question in enumerate(self.sub_questions):
            if question.id.casefold() in seen:  # Some file systems ignore case.
                raise ValueError(f"sub_questions[{index}].id repeats {question.id}")
            seen.add(question.id.casefold())
        return self

    def select(self, ids: tuple[str, ...]) -> list[Question]:
        """The named questions in plan order, or all of them."""
        known = [question.id for question in self.sub_questions]
        if unknown := [each for each in ids if each not in known]:
            raise KnowqError(
                f"The plan has no sub-question {', '.join(unknown)}.",
                f"Its ids are {', '.join(known)}.",
            )
        return [question for question in self.sub_questions if not ids or question.id in ids]


def checked_plan(written: object, source: Path | str) -> ResearchPlan:
    refuse_credentials(written, source)
    plan = validated(ResearchPlan, written, source)
    refuse_credentials(plan.model_dump(mode="json"), source)  # It joins lists and drops marks.
    return plan


def refuse_credentials(written: object, source: Path | str) -> None:
    """A plan's words go to files, to Redis and to search providers, so there is no exception."""
    waiting = [("", written)]
    while waiting:
        field, value = waiting.pop()
        if isinstance(value, dict):
            waiting += ((f"{field}.{name}", inner) for name, inner in value.items())
        elif isinstance(value, list):
            waiting += ((f"{field}[{n}]", inner) for n, inner in enumerate(value))
        elif isinstance(value, str) and (kind := find_credential(value)):
            raise KnowqError(
                f"{source}: {redact(field.lstrip('.'))} holds a likely credential ({kind}), "
                "which would be sent to the search providers.",
                "Take it out, or write a placeholder such as YOUR_TOKEN.",
            )


def read_plan(project: ResearchProject) -> ResearchPlan:
    try:
        return checked_plan(read_json(project.plan), project.plan)
    except (FileNotFoundError, NotADirectoryError):
        raise KnowqError(
            f"There is no plan at {project.plan}.",
            "Write one with `knowq plan TOPIC -q QUESTION` or knowledge-plan.",
        ) from None
