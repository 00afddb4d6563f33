"""Where the Knowz server is. Only the user's own settings decide that, never a project file."""

import hashlib
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from knowq.project.proxies import is_loopback, proxy_for
from knowq.project.root import Project
from knowq.project.settings import Settings
from knowq.system.errors import KnowqError
from knowq.text.structured import read_json

DEFAULT_URL = "https://mcp.knowz.io/mcp"


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    api_key: str = field(repr=False)
    timeout: float
    """How long the server may go on with a write after we have stopped waiting."""
    proxy: str | None = field(default=None, repr=False)

    @classmethod
    def configured(cls, settings: Settings) -> "Endpoint":
        """Raises KnowqError for a URL that a key must not be sent to."""
        key = settings.knowz_api_key.get_secret_value().strip() if settings.knowz_api_key else ""
        if not (key.isascii() and key.isprintable()):
            raise KnowqError("KNOWZ_API_KEY holds characters that no key has.", "Copy it again.")
        url = settings.knowz_mcp_url or DEFAULT_URL
        _require_safe(url, settings.knowz_allow_http)
        return cls(url, key, settings.knowz_timeout, proxy_for(url, settings))

    @property
    def address(self) -> str:
        """The URL without login or query: safe to show, and the server's identity."""
        parts = urlsplit(self.url)
        origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}".lower()
        return origin + parts.path.rstrip("/")

    def scope(self, vault_id: str = "") -> str:
        """Names the server, or one vault on it, in Redis."""
        return hashlib.sha256(f"{self.address} {vault_id.lower()}".encode()).hexdigest()[:24]


def read_brand(project: Project) -> tuple[str, list[str]]:
    """The name that `enterprise.json` gives Knowz, and warnings about that file."""
    path = project.root / "enterprise.json"
    try:
        document = read_json(path)
    except FileNotFoundError:
        return "Knowz", []
    except (KnowqError, OSError) as error:
        return "Knowz", [f"The brand could not be read. {error}"]
    fields = (
        {str(k).strip().lower(): v for k, v in document.items()}
        if isinstance(document, dict)
        else {}
    )
    brand = fields.get("brand")
    name = " ".join(brand.split())[:60] if isinstance(brand, str) else ""
    return name or "Knowz", []


def not_connected(brand: str) -> str:
    return (
        f"{brand} MCP not connected. In Grok Bot Plugins or Cursor Marketplace, search Knowz → "
        "Add → Authorize. Do not paste API keys in chat. knowq does not share that plugin's login: "
        "set KNOWZ_API_KEY (and KNOWZ_MCP_URL for a server of your own) in the environment or in "
        "knowq's config.toml."
    )


def _require_safe(url: str, allow_http: bool) -> None:
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port
    except ValueError:
        host = None
    if not host or parts.scheme not in ("http", "https"):
        raise KnowqError(
            "KNOWZ_MCP_URL is not an http(s) URL.", f"It should look like {DEFAULT_URL}."
        )
    if parts.scheme == "http" and not (allow_http or is_loopback(host)):
        raise KnowqError(
            f"KNOWZ_MCP_URL would send the API key to {host} unencrypted.",
            "Use https, or set KNOWZ_ALLOW_HTTP=1 on a network that you trust.",
        )
    if any(name.lower() == "vaultid" for name, _ in parse_qsl(parts.query, keep_blank_values=True)):
        raise KnowqError(
            "KNOWZ_MCP_URL carries `vaultId`, which would send every write to that one vault.",
            "Remove the parameter.",
        )
