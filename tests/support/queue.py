"""Queue and vault files as agents write them."""

HEADER = "# Knowz Pending Captures\n\n---\n"
LOCAL = "local:team"
FOLDER = "folder:knowledge"


def block(
    title,
    payload=None,
    *,
    key=...,
    operation="create",
    vault="Team",
    item=None,
    stamp="2026-08-06T10:00:00Z",
):
    """`key=None` makes a keyless block."""
    fields = {
        "Operation": operation,
        "Idempotency Key": f"key:{title}" if key is ... else key,
        "KnowledgeId": item,
        "Target Vault": vault,
        "Source": "knowz-save",
    }
    lines = "".join(f"- **{label}**: {value}\n" for label, value in fields.items() if value)
    body = f"What we know about {title}." if payload is None else payload
    return f"\n### {stamp} -- {title}\n{lines}- **Payload**:\n{body}\n\n---\n"


def write_vaults(project, **ids):
    entries = "".join(f"### {name}\n- **ID**: {vault_id}\n\n" for name, vault_id in ids.items())
    default = f"## Defaults\n\n- **Default vault**: {next(iter(ids))}\n"
    (project / "knowz-vaults.md").write_text(f"# Knowz Vaults\n\n## Vaults\n\n{entries}{default}")


def enqueue(project, *blocks):
    path = project / "knowz-pending.md"
    with path.open("a", encoding="utf-8") as queue:
        queue.write(("" if queue.tell() else HEADER) + "".join(blocks))
    return path


def queue_text(project):
    return (project / "knowz-pending.md").read_text(encoding="utf-8")


def codes(result):
    return [each["code"] for each in result["remaining"]]
