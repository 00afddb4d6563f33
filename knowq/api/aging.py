"""`check`, `verify` and `brief`. None of them needs Redis or a model."""

from typing import TYPE_CHECKING, Self

from pydantic import Field

from knowq.api.base import operation
from knowq.api.reading import Reading, Record, Warned, warnings_of
from knowq.jobs.messages import Message
from knowq.system import clock
from knowq.system.errors import KnowqError

if TYPE_CHECKING:
    from knowq.aging.check import Finding


class Checked(Record):
    category: str
    snippet: str
    files: list[str]
    """By today's names."""

    @classmethod
    def finding(cls, finding: "Finding", **more: object) -> Self:
        from knowq.search.snippets import opening

        record = finding.record
        category = record.document.category or record.document.claims.role.capitalize()
        text = opening(record.document)
        return cls.of(record, category=category, snippet=text, files=finding.files, **more)


class Touched(Checked):
    changed: list[str]
    verified: bool
    """Whether someone has verified it on this branch since these changes."""


class Stale(Checked):
    unsure: bool
    """Whether its files may only have been renamed, before this clone's history starts."""


class CheckResult(Warned):
    base: str | None
    """None if no files could be compared."""
    touched: list[Touched]
    stale: list[Stale]
    problems: list[str]
    """Cycles and forks among the records that supersede each other."""
    needs_attention: bool = Field(False, exclude=True)
    """Whether `--strict` fails."""


class Verified(Message):
    verified: str
    title: str
    by: str
    at: str


class BriefResult(Warned):
    text: str


class Aging(Reading):
    @operation
    def check(self, *, base: str | None = None) -> CheckResult:
        """The current knowledge on the files that differ from `base`, and that whose files are
        gone. The default base is the main branch."""
        from knowq.aging.check import check

        with self._recall() as recall:
            report = check(recall, base)
        said = warnings_of(recall, of_all=True)
        is_open = any(not each.is_settled for each in (*report.touched, *report.stale))
        is_blind = said["lacks_a_vault"] or bool(base and not report.base)
        return CheckResult(
            base=report.base,
            touched=[
                Touched.finding(each, changed=each.because_of, verified=each.is_settled)
                for each in report.touched
            ],
            stale=[Stale.finding(each, unsure=each.is_settled) for each in report.stale],
            problems=report.problems,
            warnings=[*said["warnings"], *report.warnings],
            needs_attention=is_open or is_blind or bool(report.problems),
        )

    @operation
    def verify(self, id: str) -> Verified:
        """Record, as a note, that a record is still true. That clears its age."""
        from knowq.aging.ages import WITH_CHANGES
        from knowq.digest.intake import add_verification, author_of

        with self._recall() as recall:
            found = recall.record(self._record_id(id))
            if (status := found.document.status) != "current":
                later = " or ".join(found.superseded_by)
                raise KnowqError(
                    f"{found.id} is {status}, so it cannot be verified.",
                    f"Verify {later}, or supersede that." if later else "Record it anew instead.",
                )
            state = [recall.places.log.head or ""]
            state += [WITH_CHANGES] * (
                bool(state[0]) and recall.ages.has_uncommitted_changes(found)
            )
        by, at = author_of(self._project, self._settings()), clock.timestamp(clock.now())
        add_verification(self._project, found.id, by, at, " ".join(state))
        return Verified(verified=found.id, title=found.title, by=by, at=at)

    @operation
    def brief(self) -> BriefResult:
        """The standing constraints and the recent decisions, in about 1,000 tokens at most."""
        from knowq.aging.brief import compile_brief

        with self._recall() as recall:
            return BriefResult(text=compile_brief(recall).text, **warnings_of(recall, of_all=True))
