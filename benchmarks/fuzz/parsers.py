"""Each parser, driven from a file's bytes as far as the product takes them."""

import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from pydantic_core import to_json

from benchmarks.fuzz import samples
from knowq.agents.classifier import classify
from knowq.agents.questions import question_in
from knowq.agents.speech import speech_in
from knowq.capture.imports import Import
from knowq.capture.mutation import Mutation, read_mutation
from knowq.capture.queue.blocks import parse_queue
from knowq.capture.triage import group_blocks, hold_secrets
from knowq.curate.coverage import tokenize
from knowq.curate.local_files import read_document
from knowq.curate.scores.passages import outline_of, passages_of
from knowq.curate.wiki import front_claims, front_lines, front_tags, front_value
from knowq.documents.html import decode_page, read_html
from knowq.git.changes import of_commits
from knowq.increments import buffer
from knowq.increments.mentions import mentioned_files, mentioned_paths
from knowq.project.root import Project
from knowq.research.cache import Unavailable
from knowq.search import passages, snippets, storage
from knowq.search.documents import Document
from knowq.search.sources import entries
from knowq.search.sources.claims import document_of
from knowq.system.errors import KnowqError
from knowq.text.credentials import redact
from knowq.text.decoding import decode, to_lf
from knowq.text.words import english
from knowq.vaults.folder.catalog import summary_of
from knowq.vaults.folder.parser import Mark, parse_file
from knowq.vaults.folder.renderer import render
from knowq.vaults.vault_file import parse_vaults
from producers.hooks.protocol import read_payload
from producers.hooks.tool_files import files_in
from tests.support.documents import docx
from tests.support.queue import LOCAL, write_vaults


class Parser(NamedTuple):
    read: Callable[[bytes], object]
    samples: Sequence[bytes]

    def feed(self, data: bytes) -> None:
        """A refusal with a clear message is no crash."""
        with suppress(KnowqError, Unavailable):
            self.read(data)


def read_queue(data: bytes) -> None:
    triage = group_blocks({"queue": parse_queue(_text(data)).blocks})
    hold_secrets(triage)
    for group in triage.groups:
        if group.hold:
            group.remaining(group.hold).model_dump_json()
        else:
            to_json(group.mutation)


def read_buffer(data: bytes) -> None:
    for entry in buffer.parse(_text(data)).sorted_out()[0]:
        assert entry.id
        mentioned_files(entry.text)
    _index(*entries.of_buffer(_scratch(), _saved(data).name))


def read_wiki_page(data: bytes) -> None:
    lines = front_lines(to_lf(_text(data)))
    claims = front_claims(lines, "pre_extracted_claims")
    tokenize(" ".join([front_value(lines, "title"), *front_tags(lines), *claims]))


def read_vault_item(data: bytes) -> None:
    """And once it is amended, it must read back as written."""
    file = parse_file("knowledge/0001-a.md", data)
    summary_of(file)
    if not file.problem:
        _index(document_of(file.item))
        item = file.item._replace(content=f"{file.item.content}\n\nMore.")
        marks = (*file.marks, Mark("0" * 12, "1" * 12))
        after = parse_file(item.path, render(file._replace(item=item, marks=marks), data))
        assert (after.problem, after.item.content, after.marks) == ("", item.content, marks)


def read_import(data: bytes) -> None:
    """A file is skipped with a reason, or becomes one block that can run."""
    (queue := _scratch() / "knowz-pending.md").unlink(missing_ok=True)
    intake = Import(Project(_scratch()), vault=None, category=None, allow_secret=False)
    intake.queue([_saved(data)])
    if not intake.skipped:
        [block] = parse_queue(_text(queue.read_bytes())).blocks
        assert isinstance(mutation := read_mutation(block), Mutation), mutation


def read_entries(data: bytes) -> None:
    _index(*entries.of_file(_scratch(), _saved(data).name))


def read_hook_input(data: bytes) -> None:
    with mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(data))):
        payload = read_payload()
    files_in(_scratch(), payload.tool, payload.arguments)
    question_in(speech_in(payload.prompt), classify(payload.prompt))


def read_words(data: bytes) -> None:
    text = _text(data)
    assert not any(" " in term or not term for term in english().terms(text)), "a split term"
    english().query(text)
    redact(text)


def read_page(data: bytes) -> None:
    read_html(decode_page(data, "text/html")).text.encode()


def read_local_document(suffix: str, data: bytes) -> None:
    document = read_document(data, f"input.{suffix}")
    "".join(each.text for each in passages_of("", outline_of(document.text))).encode()
    document.title.encode()


def read_word_body(data: bytes) -> None:
    read_local_document("docx", docx(parts={"word/document.xml": data}))


def read_history(data: bytes) -> None:
    """Git's own output, for a commit whose author and file names are the input's lines."""
    author, *lines = (line[:200] for line in data.replace(b"\0", b"").split(b"\n")[:50])
    names = {b"%d%s" % (n, line.replace(b"/", b"\n")) for n, line in enumerate(lines)}
    quoted = (b"".join(b"\\%03o" % byte for byte in name) for name in names)
    stream = (
        b"commit refs/heads/a\nmark :1\ncommitter %s <a> 1 +0000\ndata 0\n%s\nget-mark :1\n"
        % (
            author.translate(None, b"<>"),
            b"".join(b'M 644 inline "%s"\ndata 0\n' % name for name in quoted),
        )
    )
    commit = _git(_repository(), "fast-import", "--force", "--quiet", stdin=stream)
    [found] = of_commits(_repository(), [commit], None)
    assert {each.path for each in found.changes} == {n.decode(errors="replace") for n in names}


PARSERS = {
    "queue": Parser(read_queue, samples.QUEUES),
    "list of vaults": Parser(
        lambda data: parse_vaults(to_lf(_text(data))), samples.vectors("capture/vaults/*.md")
    ),
    "buffer": Parser(read_buffer, samples.vectors("digest/*.md")),
    "wiki page": Parser(read_wiki_page, samples.vectors("curate/coverage/kb/wiki/**/*.md")),
    "folder vault's file": Parser(read_vault_item, samples.ITEMS),
    "decision record": Parser(read_vault_item, samples.RECORDS),
    "import": Parser(read_import, [*samples.ITEMS, *samples.RECORDS]),
    "increment": Parser(read_entries, samples.INCREMENTS),
    "Lore's compiled file": Parser(read_entries, samples.COMPILED),
    "hook input": Parser(read_hook_input, samples.HOOK_INPUTS),
    "paths in text": Parser(lambda data: mentioned_paths(_text(data)), samples.PROSE),
    "analyzer": Parser(read_words, samples.PROSE),
    "git's output": Parser(read_history, samples.NAMES),
    "web page": Parser(read_page, samples.PAGES),
    **{
        f"{suffix} document": Parser(partial(read_local_document, suffix), [text.encode()])
        for suffix, text in samples.DOCUMENTS.items()
    },
    "docx document": Parser(read_word_body, samples.WORD_BODIES),
}


def _index(*documents: Document) -> None:
    """What the index stores of them, and what a search shows."""
    for document in documents[:50]:
        for value in storage.as_row(document):
            str(value).encode()
        passages.passages(document.title, document.text)
        snippets.opening(document)


def _text(data: bytes) -> str:
    return decode(data, Path("input")).text


def _saved(data: bytes) -> Path:
    (path := _scratch() / "2026-03-02_input.md").write_bytes(data)
    return path


@cache
def _temporary() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="knowq-fuzz-")


@cache
def _scratch() -> Path:
    (folder := Path(_temporary().name, "project").resolve()).mkdir()
    write_vaults(folder, Team=LOCAL)
    return folder


@cache
def _repository() -> Path:
    _git(Path(_temporary().name), "init", "--quiet", "repository")
    return Path(_temporary().name, "repository")


def _git(folder: Path, *arguments: str, stdin: bytes = b"") -> str:
    bare = {"PATH": os.environ["PATH"]}
    run = subprocess.check_output(["git", *arguments], cwd=folder, env=bare, input=stdin)
    return run.decode().strip()
