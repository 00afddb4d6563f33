"""Callers' credentials, held in the supervisor's memory and nowhere else."""

from dataclasses import dataclass, field


@dataclass
class Keyring:
    _accounts: dict[str, dict[str, str]] = field(default_factory=dict)
    _latest: dict[str | None, dict[str, str]] = field(default_factory=dict)
    """For each project, and under None for any project: service to fingerprint."""

    def deposit(
        self, project: str | None, service: str, fingerprint: str, account: dict[str, str]
    ) -> None:
        self._accounts[fingerprint] = account
        self._latest.setdefault(project, {})[service] = fingerprint

    def account(self, fingerprint: str) -> dict[str, str]:
        return self._accounts.get(fingerprint, {})

    def latest_for(self, project: str | None) -> dict[str, str]:
        """What a caller without credentials, such as a hook, gets to use."""
        return self._latest.get(None, {}) | self._latest.get(project, {})
