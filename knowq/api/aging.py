"""`check`, `verify` and `brief`. None of them needs Redis or a model."""

from knowq.aging.messages import BriefResult, CheckResult, Verified
from knowq.api.base import operation
from knowq.api.reading import Reading
from knowq.system import clock


class Aging(Reading):
    @operation
    def check(self, *, base: str | None = None, shared: bool = False) -> CheckResult:
        """The current knowledge on the files that differ from `base`, and that whose files are
        gone. The default base is the main branch. With `shared`, no private record counts."""
        from knowq.aging.check import check
        from knowq.aging.knowledge import Knowledge, SharedKnowledge

        with (SharedKnowledge if shared else Knowledge)(self._library()) as knowledge:
            return check(knowledge, base)

    @operation
    def verify(self, id: str) -> Verified:
        """Record, as a note, that a record is still true. That clears its age."""
        from knowq.aging.lookup import to_verify
        from knowq.digest.intake import add_verification

        with self._knowledge() as knowledge:
            found, state = to_verify(knowledge, self._record_id(id))
        by, at = self._author(), clock.timestamp(clock.now())
        add_verification(self._project, found.id, by, at, state)
        return Verified(verified=found.id, title=found.title, by=by, at=at)

    @operation
    def brief(self) -> BriefResult:
        """The standing constraints and the recent decisions, in about 1,000 tokens at most."""
        from knowq.aging.brief import compile_brief

        with self._knowledge() as knowledge:
            return BriefResult(
                text=compile_brief(knowledge).text, **knowledge.warnings(of_all=True)
            )
