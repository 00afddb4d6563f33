"""The index follows its sources, and nothing that happens to it changes an answer."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from knowq import Knowq
from knowq.restore.erasure import forget
from knowq.search import index, storage
from knowq.search import writer as writing
from knowq.search.collections import LocalItems
from knowq.system.database import transaction
from knowq.system.files import locked
from knowq.vaults.local import vault_path
from tests.support.queue import LOCAL
from tests.support.recall import Knowledge


def test_searching_nothing_creates_nothing(known):
    known.write("buffer.md", "").unlink()

    assert known.search("anything") == []
    assert not known.project.state_dir.exists()


def test_a_search_for_a_rare_word_does_no_more_work_in_a_larger_vault(known, monkeypatch):
    steps, open_index = [], storage._open

    def counting(path):
        database = open_index(path)
        database.set_progress_handler(lambda: steps.append(1), 10)
        return database

    def steps_after_adding(numbers):
        known.save_all((f"Item {number}", f"word{number}") for number in numbers)
        api.search("word7")
        steps.clear()
        assert [each.title for each in api.search("word7").items] == ["Item 7"]
        return len(steps)

    monkeypatch.setattr(storage, "_open", counting)
    api = Knowq(known.project.root)

    assert 2 * steps_after_adding(range(100)) > steps_after_adding(range(100, 2000))


def test_every_search_sees_the_vault_as_it_is(known):
    rng, texts = random.Random(7), {}
    for step in range(150):
        action, text = rng.choice("ssrrf") if texts else "s", f"word{rng.randrange(5)} n{step}"
        item_id = known.save("Item", text) if action == "s" else rng.choice(list(texts)[-2:])
        texts[item_id] = text
        if action == "r":
            known.replace(item_id, text)
        elif action == "f":
            with known.vault() as vault:
                vault.forget(item_id)
            del texts[item_id]
        if rng.random() < 0.3:
            found = known.search("item", limit=1000)
            assert {each.id: each.document.text for each in found} == texts


def test_changes_that_are_written_together_leave_what_a_new_index_has(known, monkeypatch):
    def content():
        known.search("item")
        with closing(sqlite3.connect(known.index_files()[0])) as database:
            return [sorted(database.execute(f"SELECT {each}")) for each in tables]

    tables = (
        "documents, length FROM state",
        "id, words.title, body FROM words LEFT JOIN documents ON number = words.rowid",
        "id, position, digest FROM passages LEFT JOIN documents ON number = document",
        "* FROM origins",
        "* FROM vocabulary",
    )
    monkeypatch.setattr(writing, "_ORIGINS_AT_ONCE", 4)
    ids = known.save_all([(f"Item {number}", f"word{number}") for number in range(15)])
    known.search("item")
    for item_id in reversed(ids[::3]):
        known.replace(item_id, "A longer text. " * 100)
    with known.vault() as vault:
        for item_id in ids[1::3]:
            vault.forget(item_id)
    known.save("Item 15")

    followed = content()
    known.index_files()[0].unlink()

    assert followed == content() and followed[0][0][0] == 11


def test_only_what_changed_is_read(known, monkeypatch):
    first, *_ = known.save_all([(f"Item {number}", "Text") for number in range(50)])
    known.search("text")
    read, original = [], LocalItems.read
    monkeypatch.setattr(LocalItems, "read", lambda s, name: read.append(name) or original(s, name))

    known.replace(first, "Changed")
    added = known.save("Changed too")

    assert len(known.search("changed")) == len(known.search("changed")) == 2
    assert read == [first, added]


def test_a_vault_that_is_restored_or_deleted_is_followed(known, tmp_path):
    path = vault_path(known.project, LOCAL)
    known.save("Kept plan")
    shutil.copy(path, tmp_path / "backup")
    known.save("Lost plan")
    known.search("plan")

    shutil.copy(tmp_path / "backup", path)
    known.save("Other plan")

    assert sorted(known.titles("plan")) == ["Kept plan", "Other plan"]
    path.unlink()
    assert known.titles("plan") == []


def test_an_edit_is_seen_although_size_and_time_stay(known):
    path = known.write("snapshot.md", "- Use port 1111\n")
    before = path.stat()
    for port in range(2000, 2030):
        path.write_text(f"- Use port {port}\n")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

        assert known.titles("port") == [f"Use port {port}"]


def test_each_worktree_sees_its_own_files_and_the_shared_vault(git, known, tmp_path):
    known.save("Cache item")
    known.write("snapshot.md", "- Cache on main\n")
    git("add", "-A")
    git("commit", "-m", "Notes")
    known.search("cache")
    git("worktree", "add", tmp_path / "other", "-b", "other")
    other = Knowledge(tmp_path / "other")
    other.write("snapshot.md", "- Cache on a branch\n")

    assert sorted(other.titles("cache")) == ["Cache item", "Cache on a branch"]
    assert sorted(known.titles("cache")) == ["Cache item", "Cache on main"]


def _scramble(path):
    data = path.read_bytes()
    path.write_bytes(data[:8192] + random.Random(1).randbytes(len(data) - 8192))


def _run(sql):
    def damage(path):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(sql)

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: shutil.rmtree(path.parent),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"not a database" * 500),
        lambda path: os.truncate(path, path.stat().st_size // 2),
        _scramble,
        _run("DROP TABLE words"),
        _run("DELETE FROM state"),
        _run("UPDATE words_data SET block = x'ffffffff' WHERE id > 10"),
        _run("PRAGMA user_version = 99"),
    ],
)
def test_a_damaged_index_is_made_anew(known, damage):
    known.save_all([(f"Item {number}", f"word{number}") for number in range(200)])
    known.search("word7")
    (path,) = known.index_files()

    damage(path)

    assert known.titles("word7") == ["Item 7"]
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT count(*) FROM words").fetchone() == (200,)


@pytest.mark.parametrize("mishap", [_scramble, os.unlink])
def test_an_index_that_is_harmed_again_while_it_is_mended_is_made_anew(known, mishap):
    known.save("Item")
    source = LocalItems(vault_path(known.project, LOCAL))
    with closing(index.SourceIndex(known.project.state_dir / "index.db", source)) as opened:
        opened.may_use_copy = False
        opened.update()
        mishaps = [mishap, _scramble]

        def count():
            if mishaps:
                mishaps.pop()(opened.path)
            opened.database.execute("PRAGMA shrink_memory")
            with transaction(opened.database):
                opened.database.execute("UPDATE state SET model = hex(randomblob(4))")
            return opened.database.execute("SELECT count(*) FROM documents").fetchone()

        assert opened.mended(count) == (1,)


# Root may write anywhere, so it gives up that right first.
_SEARCH_WITHOUT_RIGHTS = """
import ctypes, os, sys
from pathlib import Path
from knowq.project.root import Project
from knowq.aging.knowledge import Knowledge
from knowq.vaults.library import Library
if os.getuid() == 0:
    header, nothing = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(header, nothing) == 0
with Knowledge(Library(Project(Path(sys.argv[1])))) as recall:
    print(*sorted(each.title for each in recall.search("plan", 9, recall.select())))
"""


@pytest.mark.parametrize("has_index", [True, False])
def test_a_read_only_state_folder_is_searched_as_it_is_now(known, has_index):
    known.save("A", "plan")
    if has_index:
        known.search("plan")
    known.save("B", "plan")
    state = [known.project.state_dir, *known.project.state_dir.rglob("*")]
    for path in state:
        path.chmod(0o500)
    before = [path.read_bytes() for path in known.index_files()]

    output = subprocess.check_output([sys.executable, "-c", _SEARCH_WITHOUT_RIGHTS, known.root])

    assert output == b"A B\n"
    assert [path.read_bytes() for path in known.index_files()] == before
    for path in state:
        path.chmod(0o755)


def test_an_index_that_is_deleted_while_a_job_has_it_open_is_made_anew(known):
    known.save("One")
    source = LocalItems(vault_path(known.project, LOCAL))
    with closing(index.SourceIndex(known.root / "index" / "a.db", source)) as opened:
        opened.may_use_copy = False
        opened.update()
        opened.path.unlink()
        known.save("Two")
        opened.update()
        assert (opened.totals()[0], opened.path.exists()) == (2, True)


def test_a_frozen_writer_does_not_hide_new_text(known, monkeypatch):
    monkeypatch.setattr(index, "LOCK_WAIT_SECONDS", 0.05)
    monkeypatch.setattr(storage, "_BUSY_SECONDS", 0.05)
    known.save("Old plan")
    known.search("plan")
    known.save("New plan")
    (path,) = known.index_files()

    with locked(path.with_suffix(".lock")), closing(sqlite3.connect(path)) as frozen:
        assert len(known.search("plan")) == 2
        frozen.execute("BEGIN EXCLUSIVE")
        assert len(known.search("plan")) == 2


def test_an_impatient_reader_keeps_its_progress(known, monkeypatch):
    monkeypatch.setattr(writing, "_BATCH_SECONDS", 0)
    known.save_all([(f"Plan {number}", "Text") for number in range(3)])

    def count():
        with known.recall(patience=0) as recall:
            return len(recall.search("plan", 9, recall.select()))

    assert [count() for _ in range(4)] == [1, 2, 3, 3]


def test_writers_each_find_their_own_text_at_once(known):
    def work(writer):
        for number in range(12):
            word = f"w{writer}n{number}"
            known.save(word)
            assert known.titles(word) == [word]
            if (writer, number) == (0, 6):
                known.index_files()[0].unlink()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_forget_leaves_no_word_of_any_version(known):
    known.save_all([(f"Item {number}", "Other text") for number in range(100)])
    item_id = known.save("Zanzibar", "quixotic first")
    known.search("text")
    known.replace(item_id, "xylophone second")
    assert known.titles("xylophone") == ["Zanzibar"]

    forget(known.project, item_id)

    files = [path for path in known.project.state_dir.rglob("*") if path.is_file()]
    stored = b"".join(path.read_bytes().lower() for path in files)
    assert not any(word in stored for word in (b"anzibar", b"uixot", b"ylophon"))
    assert len(known.search("text", limit=200)) == 100
