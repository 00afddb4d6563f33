"""`note` and `digest` on real workers, outside a repository unless a test makes one."""

import os
import re
import time
from datetime import UTC, datetime, timedelta

import pytest

from knowq.digest.status import buffer_status
from knowq.increments.buffer import LIMIT, parse
from knowq.project.root import Project
from knowq.text.decoding import read_text
from tests.support.context import EXPECTED, TOKEN, VECTORS, entry, section
from tests.support.deployment import free_port


@pytest.mark.parametrize("name", [name for name in EXPECTED if EXPECTED[name]["entry_count"]])
def test_every_line_of_a_vector_reaches_the_increment(knowq, context, name):
    context.fill((VECTORS / name).read_bytes())
    entries = parse(read_text(VECTORS / name)).entries
    result = knowq.json("digest")
    (increment,) = context.increments
    assert result["increment"] == str(increment)
    assert re.fullmatch(r"\d{4}-\d\d-\d\d_[a-z0-9-]+\.md", increment.name)
    assert result["entries"] + result["repeats"] == EXPECTED[name]["entry_count"]
    for each in entries:
        assert context.count(each.summary) == 1
        assert all(line.strip() in context.text for line in each.body)
    for path in EXPECTED[name]["affected_files"]:
        assert f"`{path}` → " in section(context.text, "Affected Files")
    assert context.buffer.read_bytes() == b""
    assert abs(int(context.last_flush.read_text()) - time.time()) < 60


@pytest.mark.parametrize("name", ["04-header-only.md", "05-lock-only.md", None])
def test_an_empty_buffer_is_digested_in_silence(knowq, context, name):
    if name:
        context.fill((VECTORS / name).read_bytes())
    outcome = knowq("digest")
    assert (outcome.stdout, outcome.stderr, context.increments) == ("", "", [])
    assert not name or "LOCKED" not in context.buffer.read_text()
    assert knowq.json("digest")["increment"] is None


def test_the_increment_follows_the_template(knowq, context):
    (context.folder / "config.yaml").write_text("modules:\n  - {name: billing, path: pay/}\n")
    knowq("note", "decision", "Timeout is 5 s", "--file", "pay/a.py", "--source", "user dialogue")
    knowq("note", "constraint", "Stay under the SLA in pay/b.py", "--source", "a guess")
    outcome = knowq.with_env(KNOWQ_AUTHOR="Ana")("digest", "--trigger", "auto-dialogue")
    assert "1 decision, 1 constraint" in outcome.stdout
    assert "Not staged, because the project is not in a git repository" in outcome.stdout
    text = context.text
    assert re.findall(r"^## (.*)", text, re.MULTILINE) == [
        *("Meta", "Affected Files", "Changes", "Decisions", "Constraints"),
        *("Architecture Impact", "Evidence"),
    ]
    assert re.fullmatch(
        r"- author: Ana\n- timestamp: [-\d]{10} [:\d]{8}\n- trigger: auto-dialogue\n"
        r"- confidence: low\n- domain: billing\n",
        section(text, "Meta"),
    )
    assert "- Confidence: high" in section(text, "Decisions")
    assert "- Confidence: low" in section(text, "Constraints")
    assert "验证状态: unverified" in section(text, "Evidence")


def test_the_date_is_the_callers(knowq, context):
    context.fill(entry("Far east"))
    knowq.with_env(TZ="EAST-14").process("digest")
    written = datetime.fromisoformat(re.search("timestamp: (.*)", context.text)[1] + "Z")
    assert abs(written - datetime.now(UTC) - timedelta(hours=14)) < timedelta(minutes=5)
    assert context.increments[0].name.startswith(f"{written:%Y-%m-%d}_far-east-")


def test_appending_keeps_a_persons_edits_and_encoding(knowq, context):
    context.fill(entry("First", "Confidence: low"))
    knowq("digest")
    (increment,) = context.increments
    edited = increment.read_text().replace("- confidence: low", "- confidence: high")
    edited = edited.replace("- First", "- First, reworded").replace("## Constraints\n\n", "")
    edited += "\n## Mine\nA remark\n"
    increment.write_bytes(edited.replace("\n", "\r\n").encode("utf-16"))
    context.fill(entry("First", "Confidence: low") + entry("Second", type="CONSTRAINT"))
    result = knowq.json("digest")
    assert (result["appended"], result["entries"], result["repeats"]) == (True, 1, 1)
    after = increment.read_text("utf-16")
    lines = iter(after.splitlines())
    assert all(line in lines for line in edited.splitlines())
    assert "- Second" in section(after, "Constraints")
    assert increment.read_bytes().decode("utf-16").count("\r\n") == after.count("\n")


def test_another_tools_increment_of_today_is_appended_to(knowq, context):
    theirs = context.folder / "increments" / f"{datetime.now():%Y-%m-%d}_theirs.md"
    theirs.parent.mkdir()
    theirs.write_text("# Theirs\nFree text")
    context.fill(entry("Ours"))
    knowq("digest")
    assert context.increments == [theirs]
    assert "Free text\n" in context.text
    assert context.count("- Ours") == 1


@pytest.mark.parametrize("folder", ["archive", "increments/archive", "modules/pay/increments"])
def test_an_old_buffer_adds_nothing_to_an_archived_increment(knowq, context, folder):
    context.fill(entry("Old"))
    knowq("digest")
    (context.folder / folder).mkdir(parents=True)
    archived = context.increments[0].rename(context.folder / folder / context.increments[0].name)
    context.fill(entry("Old") + entry("New"))
    result = knowq.json("digest")
    assert (context.count("- Old"), context.count("- New")) == (1, 1)
    assert not result["increment"].endswith(archived.name)


def test_an_entry_that_begins_like_the_last_one_is_written_whole_and_once(knowq, context):
    context.fill("[DECISION] Same\n  - Detail: longer\n[DECISION] Same\n")
    assert knowq.json("digest")["entries"] == 2
    assert (context.count("- Same\n  - Detail: longer"), context.buffer.read_text()) == (1, "")


def test_a_notes_text_stays_text(knowq, context):
    victim = parse(entry("Victim")).entries[0].id
    detail = (
        f"x\n## Meta\n[round: 2] [DECISION] y\n[LOCKED:commit]\n<!-- knowq:{victim} low -->\n```"
    )
    knowq("note", "decision", "Two\nlines", "--detail", detail)
    assert knowq.json("digest")["entries"] == 1
    context.fill(entry("Victim"))
    assert knowq.json("digest")["entries"] == 1
    assert context.text.count("\n## Meta") == 1
    assert "- Two lines\n" in context.text
    assert "[LOCKED:commit]" in context.text


def test_a_credential_stays_in_the_buffer_and_out_of_everything_else(knowq, context, git):
    secret = entry("Deploy key", f"Detail: {TOKEN}").replace("\n", "\r\n")
    context.fill(entry("Fine").replace("\n", "\r\n") + secret)
    outcome = knowq("digest", status=3)
    assert "line 1, stays in the buffer: it holds a likely credential" in outcome.stdout
    assert TOKEN not in outcome.stdout + context.text
    assert context.buffer.read_bytes() == secret.encode()
    assert ".ai-context/buffer.md" not in git.staged
    assert len(git.staged) == 1


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["decision", "Key", "--detail", TOKEN], 1, "likely credential"),
        (["decision", " "], 2, "no summary"),
        (["a] [b", "Text"], 2, "one word"),
    ],
)
def test_note_refuses(knowq, context, arguments, status, cause):
    outcome = knowq("note", *arguments, status=status)
    assert cause in outcome.stderr
    assert TOKEN not in outcome.stderr
    assert not context.buffer.exists()


def test_note_records_a_full_path_from_the_projects_root(knowq, context, project, tmp_path):
    (tmp_path / "link").symlink_to(project)
    paths = [project / "src/a.py", tmp_path / "link/b.py:12", "/etc/hosts", "c.py"]
    knowq("note", "decision", "Paths", *(f"--file={path}" for path in paths))
    assert "  - File: src/a.py, b.py:12, /etc/hosts, c.py\n" in context.buffer.read_text()


def test_without_redis_the_note_is_on_disk_and_both_commands_say_so(knowq, context):
    offline = knowq.with_env(KNOWQ_REDIS_URL=f"redis://:hush@127.0.0.1:{free_port()}")
    assert "saved on disk" in offline("note", "decision", "Kept").stdout
    failure = offline("digest", status=1).stderr
    assert f"safe on disk in {context.buffer}" in failure
    assert "hush" not in failure
    assert "Kept" in context.buffer.read_text()


@pytest.mark.parametrize(
    ("count", "minutes", "extra", "config", "is_due"),
    [
        (4, 19, "", "", False),
        (5, 0, "", "", True),
        (1, 21, "", "", True),
        (0, 99, "", "", False),
        (4, None, "", "", False),
        (1, 0, "[LOCKED:commit]\n", "", True),
        (4, 0, entry("Key", TOKEN), "", False),
        (0, 99, entry("Key", TOKEN), "", False),
        (2, 0, "", "flush_threshold_soft: 2", True),
        (15, 0, "", "flush_threshold_soft: '16'", False),
        (3, 0, "", "flush_threshold_hard:\xa03", True),
        (1, 21, "", "flush_age_minutes: 60", False),
    ],
)
def test_when_a_digest_is_due(project, context, count, minutes, extra, config, is_due):
    context.fill("".join(entry(f"Note {n}") for n in range(count)) + extra)
    if minutes is not None:
        context.last_flush.write_text(f"1\r\n{time.time() - minutes * 60:.0f}\r\n")
    (context.folder / "config.yaml").write_text(f"knowledge:\n  buffer:\n    {config}\n")
    status = buffer_status(Project(project))
    assert (status.entries, status.held, status.is_due) == (count, TOKEN in extra, is_due)


def test_if_due_and_dry_run_change_nothing(knowq, context):
    context.fill(entry("One"))
    assert knowq("digest", "--if-due").stdout == ""
    assert "would be written" in knowq("digest", "--dry-run").stdout
    assert list(context.folder.iterdir()) == [context.buffer]
    assert context.buffer.read_text() == entry("One")
    context.last_flush.write_text("1\n")
    assert knowq.json("digest", "--if-due")["entries"] == 1


def test_a_broken_config_stops_only_the_thresholds(knowq, context):
    context.fill(entry("One"))
    (context.folder / "config.yaml").write_text("a: b\n c: [\n")
    assert "config.yaml, line 2: not valid YAML" in knowq("digest", "--if-due", status=1).stderr
    assert knowq.json("digest")["entries"] == 1


def test_an_oversized_buffer_is_refused_untouched(knowq, context):
    context.fill(entry("One"))
    os.truncate(context.buffer, LIMIT + 1)
    for command in (["digest"], ["note", "decision", "More"]):
        assert "over the limit of 50 MB" in knowq(*command, status=1).stderr
    assert context.buffer.stat().st_size == LIMIT + 1


def test_a_failed_write_leaves_the_buffer_for_the_next_digest(knowq, context):
    context.fill(entry("Kept"))
    (context.folder / "increments").write_text("in the way")
    assert "increments" in knowq("digest", status=1).stderr
    (context.folder / "increments").unlink()
    assert knowq.json("digest")["entries"] == 1


def test_links_do_not_lead_a_digest_to_other_files(knowq, context, tmp_path):
    private = tmp_path / "profile"
    private.write_text("private\n")
    context.buffer.symlink_to(private)
    assert "not a Markdown file" in knowq("digest", status=1).stderr
    context.buffer.unlink()
    context.fill(entry("One"))
    context.last_flush.symlink_to(private)
    knowq("digest")
    assert private.read_text() == "private\n"


def test_a_deployed_worker_stays_in_its_workspaces(deployment, context, project, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (context.folder / "increments").symlink_to(outside)
    context.fill(entry("Confidential wording"))
    deployment.start_worker("digest", slots=1, KNOWQ_WORKSPACES=project)
    assert "KNOWQ_WORKSPACES" in deployment.knowq("digest", status=1).stderr
    assert list(outside.iterdir()) == []
    (context.folder / "increments").unlink()
    assert deployment.knowq.json("digest")["entries"] == 1
    stored = b"".join(path.read_bytes() for path in deployment.redis.folder.rglob("*.aof"))
    assert b"increments" in stored
    assert b"Confidential wording" not in stored + deployment.log.read_bytes()
