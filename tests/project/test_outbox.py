"""The outbox, with records as the capture queue has them."""

import errno
import multiprocessing
import os
import re
import signal
import sys
import threading
import time
from collections import Counter

import pytest

from knowq.capture.intake import flush_request
from knowq.capture.queue.outboxes import BLOCKS, queue_outboxes
from knowq.digest.intake import digest_request
from knowq.increments.buffer import outbox_of
from knowq.project import late_writes
from knowq.project.copies import Copies
from knowq.project.outbox import Outbox
from knowq.project.root import Project
from knowq.project.settings import Settings
from knowq.system.errors import KnowqError, Outage

START = re.compile(r"^### ", re.MULTILINE)
WHOLE = re.compile(r"^### .*\n.*\n---\n", re.MULTILINE)


def record(name):
    return f"### {name}\n正文 of {name}\n---\n"


@pytest.fixture
def outbox(project):
    box = Outbox(Project(project), project / "queue.md", 100_000, START, BLOCKS)
    box.path.write_text(record("a"))
    return box


def drain(outbox):
    """Remove the complete records and return them."""
    with outbox.lock():
        taken = WHOLE.findall(outbox.read().text)
        outbox.rewrite(lambda file: WHOLE.sub(lambda m: "" if m[0] in taken else m[0], file.text))
    return taken


def visit(outbox):
    with outbox.lock():
        return outbox.read().text


def killed_at(point, action, folder):
    def run():
        (folder / "faults").mkdir(exist_ok=True)
        (folder / "faults" / point).write_text("SIGKILL")
        os.environ["KNOWQ_HOME"] = str(folder / "home")
        action()

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL


def test_append_starts_a_file_with_its_header_and_a_record_on_its_own_line(outbox):
    outbox.path.unlink()
    outbox.append("one", header="# Queue\n")
    outbox.append("two\n", header="# Queue\n")
    assert outbox.path.read_text() == "# Queue\none\ntwo\n"


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_encoding_and_line_ends_are_kept_until_the_file_is_empty(outbox, codec):
    outbox.path.write_bytes("a\r\nb\r\n".encode(codec))
    outbox.append("字\n")
    assert outbox.rewrite(lambda file: file.text[3:])
    assert outbox.path.read_bytes() == "b\r\n字\r\n".encode(codec)
    outbox.rewrite(lambda file: "")
    assert outbox.path.read_bytes() == b""


@pytest.mark.parametrize("before", ["", "text\n"])
def test_append_refuses_to_pass_the_limit(outbox, before):
    outbox.path.write_text(before)
    with pytest.raises(KnowqError, match="past its limit"):
        outbox.append("x" * 100_001)
    assert outbox.path.read_text() == before


def test_a_rewrite_keeps_the_link_and_the_permissions(outbox, tmp_path):
    real = outbox.path.rename(tmp_path / "real.md")
    real.chmod(0o600)
    outbox.path.symlink_to(real)
    assert drain(outbox) == [record("a")]
    assert outbox.path.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("", 0o600)
    assert not outbox.rewrite(lambda file: file.text)


@pytest.mark.parametrize("can_link", [True, False])
@pytest.mark.parametrize("writer", ["appends", "starts over", "renames"])
def test_a_write_during_the_edit_survives(outbox, monkeypatch, writer, can_link):
    def refuse(*_):
        raise OSError(errno.EPERM, "This file system has no hard links")

    def edit(file):
        if not written:
            written.append(True)
            if writer == "renames":
                outbox.path.with_name("new").write_text(record("a") + record("b"))
                outbox.path.with_name("new").replace(outbox.path)
            else:
                with outbox.path.open("a" if writer == "appends" else "w") as stream:
                    stream.write(record("b"))
        return file.text.replace(record("a"), "")

    written = []
    if not can_link:
        monkeypatch.setattr(os, "link", refuse)
    outbox.rewrite(edit)
    assert outbox.path.read_text() == visit(outbox) == record("b")


def test_an_editors_save_survives_while_the_copy_is_being_written(outbox, monkeypatch):
    def replace(*arguments):
        monkeypatch.undo()
        outbox.path.with_name("new").write_text(record("a") + record("b"))
        outbox.path.with_name("new").replace(outbox.path)
        Copies.replace(*arguments)

    monkeypatch.setattr(Copies, "replace", replace)
    outbox.rewrite(lambda file: file.text.replace(record("a"), ""))
    assert visit(outbox) == record("b")


def test_a_file_that_never_holds_still_is_an_outage(outbox):
    def edit(file):
        outbox.path.write_text(os.urandom(8).hex())
        return ""

    with pytest.raises(Outage):
        outbox.rewrite(edit)


def test_a_file_deleted_during_the_edit_stays_deleted(outbox):
    assert not outbox.rewrite(lambda file: outbox.path.unlink() or "")
    assert not outbox.path.exists()


def test_a_record_cut_at_any_byte_comes_out_whole(outbox, monkeypatch):
    monkeypatch.setattr("knowq.project.outbox._LINGER_SECONDS", 0)
    late = record("b").encode()
    for cut in range(len(late) - 1):
        outbox.path.write_text(record("a"))
        with outbox.path.open("ab", buffering=0) as file:
            file.write(late[:cut])
            drain(outbox)
            file.write(late[cut:] + record("c").encode())
        assert outbox.has_late_writes()
        assert visit(outbox) == record("b") + record("c"), cut
        assert not outbox.has_late_writes()
        outbox.erase_replaced()


def test_a_record_that_trickles_in_is_completed_in_place(outbox):
    with outbox.path.open("ab", buffering=0) as file:
        drain(outbox)
        for byte in record("b").encode():
            file.write(bytes([byte]))
            visit(outbox)
    assert visit(outbox) == record("b")


def test_the_rest_of_a_record_goes_before_later_ones(outbox):
    with outbox.path.open("a") as file:
        print("### b", file=file, flush=True)
        drain(outbox)
        outbox.append(record("c"))
        file.write("正文 of b\n---\n")
    assert visit(outbox) == record("b") + record("c")


def append(outbox, text):
    with outbox.path.open("a") as file:
        file.write(text)


@pytest.mark.parametrize("rewrites", [1, 2])
def test_a_late_record_keeps_its_place_among_those_appended_to_the_new_file(outbox, rewrites):
    with outbox.path.open("a") as file:
        for _ in range(rewrites):
            outbox.rewrite(lambda file: file.text + record("kept"))
        append(outbox, record("b"))
        visit(outbox)
        file.write(record("c"))
    append(outbox, record("d"))
    assert visit(outbox) == "".join(map(record, ["a", *["kept"] * rewrites, *"bcd"]))


@pytest.mark.parametrize("point", ["outbox.replaced", "outbox.carried"])
def test_a_kill_does_not_let_a_record_overtake_a_late_one(outbox, tmp_path, point):
    with outbox.path.open("a") as file:
        killed_at("outbox.replaced", lambda: drain(outbox), tmp_path)
        file.write(record("b"))
    append(outbox, record("c"))
    killed_at(point, lambda: visit(outbox), tmp_path)
    append(outbox, record("d"))
    assert visit(outbox) == "".join(map(record, "bcd"))


def test_a_reader_sees_no_record_without_the_late_one_before_it(outbox):
    with outbox.path.open("a") as file:
        drain(outbox)
        with outbox.lock():
            print(record("b"), end="", file=file, flush=True)
            append(outbox, record("c"))
            assert outbox.in_order(outbox.read).text == record("b") + record("c")


@pytest.mark.parametrize("late_codec", ["utf-16-le", "utf-8"])
def test_late_writes_to_a_utf16_file(outbox, late_codec):
    outbox.path.write_bytes(("# Queue\n" + record("a")).encode("utf-16"))
    late = "### b\nsome plain words here\n---\n"
    with outbox.path.open("ab") as file:
        drain(outbox)
        file.write(late.encode(late_codec))
    assert visit(outbox) == "# Queue\n" + late


def test_a_writer_that_starts_over_through_an_old_descriptor(outbox):
    with outbox.path.open("r+") as file:
        drain(outbox)
        file.write(record("long enough to pass the old end"))
    assert visit(outbox) == record("long enough to pass the old end")


@pytest.mark.parametrize("point", ["outbox.retired", "outbox.replaced"])
def test_a_kill_in_mid_rewrite_loses_nothing_and_leaves_no_draft(outbox, tmp_path, point):
    with outbox.path.open("a") as file:
        killed_at(point, lambda: drain(outbox), tmp_path)
        file.write(record("b"))
    kept = record("a") if point == "outbox.retired" else ""
    assert visit(outbox) == kept + record("b")
    assert list(outbox.path.parent.glob(".*.tmp")) == []


def test_a_kill_in_mid_carry_does_not_double_half_a_record(outbox, tmp_path):
    with outbox.path.open("a") as file:
        print("### b", file=file, flush=True)
        drain(outbox)
        file.write("正文 of b\n---\n")
    killed_at("outbox.carried", lambda: visit(outbox), tmp_path)
    assert visit(outbox) == record("b")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells who writes to a file")
def test_a_replaced_copy_is_kept_only_while_somebody_has_it_open(outbox, monkeypatch):
    monkeypatch.setattr(late_writes, "_OPEN_IN_FLIGHT_SECONDS", 0)
    copies = outbox.project.state_dir / "retired"
    with outbox.path.open("a"):
        drain(outbox)
        outbox.erase_replaced()
        assert outbox.has_late_writers()
        assert len(list(copies.glob("*/*"))) == 1
    visit(outbox)
    assert list(copies.glob("*/*")) == []


def test_read_settled_waits_for_a_writer_in_mid_record(outbox):
    def is_unfinished(text):
        if text == "### b\n":
            outbox.append("正文 of b\n---\n")
        return not text.endswith("---\n")

    outbox.path.write_text("### b\n")
    assert outbox.read_settled(is_unfinished).text == record("b")


def test_lock_free_writers_racing_with_drains_each_get_through_once(outbox):
    def write(name):
        for n in range(150):
            with outbox.path.open("a") as file:
                time.sleep(0.001 * (n % 3))
                file.write(record(f"{name}{n}"))
            time.sleep(0.002)

    writers = [threading.Thread(target=write, args=[name]) for name in "xyz"]
    for writer in writers:
        writer.start()
    taken = Counter()
    while any(writer.is_alive() for writer in writers):
        taken.update(drain(outbox))
    taken.update(drain(outbox))
    assert taken == Counter(map(record, ["a", *(f"{w}{n}" for w in "xyz" for n in range(150))]))
    assert visit(outbox) == ""


@pytest.mark.parametrize("job", ["flush", "digest"])
def test_after_a_late_write_a_request_cannot_pass_for_one_that_is_running(project, job):
    root = Project(project)
    outbox = queue_outboxes(root)[0] if job == "flush" else outbox_of(root)

    def stamp():
        request = flush_request(root) if job == "flush" else digest_request(root, Settings())
        return request.input_stamp()

    outbox.append("Old\n")
    with outbox.path.open("a") as file:
        outbox.rewrite(lambda _: "")
        running = stamp()
        assert stamp() == running
        file.write("Late\n")
    assert stamp() != running
