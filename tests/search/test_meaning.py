"""Ranking with the real model."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial

import pytest

from knowq.restore.erasure import forget
from knowq.search.documents import Filter
from knowq.search.embeddings.model import (
    DEFAULT,
    MODULES,
    POOLING,
    PROMPTS,
    WEIGHTS,
    configured_model,
)
from tests.support.recall import Knowledge

ITEMS = {
    "Postgres": "Customer records live in a relational database, with nightly dumps.",
    "On-call": "Whoever holds the pager answers alerts at night and at weekends.",
    "Refunds": "Buyers get their money back within thirty days of purchase.",
    "Fonts": "Headings are set in a serif typeface.",
}
SECTIONS = [f"## {name}\n\n{f'{text} ' * 5}" for name, text in ITEMS.items()]


@pytest.fixture
def known(known, model_folder, monkeypatch):
    monkeypatch.setenv("KNOWQ_EMBEDDINGS", str(model_folder))
    known.ids = dict(zip(ITEMS, known.save_all(ITEMS.items()), strict=True))
    assert known.embed() == len(ITEMS)
    return known


def test_a_question_in_other_words_finds_its_answer_and_an_unrelated_one_nothing(known):
    assert known.titles("Can a shopper be reimbursed?")[0] == "Refunds"
    assert known.titles("Who responds to an outage on Sunday?")[0] == "On-call"
    assert known.titles("How tall do giraffes grow?") == []
    assert known.titles("Can a shopper be reimbursed?", exact=True) == []


def test_a_stray_word_does_not_beat_the_meaning(known):
    known.save("Lunch", "A shopper card pays for sandwiches in the canteen.")
    known.embed()

    assert known.titles("Is a shopper reimbursed after returning goods late?")[0] == "Refunds"


def test_a_number_is_told_from_one_that_means_much_the_same_to_the_model(known):
    known.save("Version 4.1.2", "Release 4.1.2.")
    known.save("Upgrade notes", f"{' '.join(ITEMS.values())} Version 2.1.4 broke the pager.")
    known.embed()

    assert known.titles("2.1.4")[0] == known.titles("version 2.1.4")[0] == "Upgrade notes"
    assert known.titles("4.1.2")[0] == "Version 4.1.2"


def test_text_that_is_not_embedded_yet_competes_by_its_words(known):
    known.write("buffer.md", "[DECISION] Gift cards are excluded from refunds\n")

    first, second = known.search("Do we give refunds on gift cards?")[:2]

    assert (first.kind, first.evidence.cosine) == ("note", None)
    assert (second.title, second.evidence.cosine > 0.3) == ("Refunds", True)


def test_filters_hold_for_meanings_too(known):
    known.save("Returns", "Goods may be sent back for a full repayment.", category="Policy")
    known.embed()

    assert known.titles("Can I be reimbursed?", only=Filter("policy")) == ["Returns"]


def test_only_changed_passages_are_embedded_again(known):
    item_id = known.save("Handbook", "\n\n".join(SECTIONS))
    assert known.embed() == len(SECTIONS)

    known.replace(item_id, "\n\n".join(SECTIONS).replace("thirty", "sixty"))

    assert known.embed() == 1
    assert known.embed() == 0
    found = known.search("Can a shopper be reimbursed?")
    assert "sixty days" in next(each.snippet for each in found if each.id == item_id)


def test_moved_notes_and_new_worktrees_keep_their_vectors(git, known, tmp_path):
    path = known.write("increments/2026-01-01_a.md", "- Invoices are immutable\n")
    known.embed()
    path.rename(path.with_name("2026-01-01_b.md"))
    git("add", "-A")
    git("commit", "-m", "Notes")
    git("worktree", "add", tmp_path / "other", "-b", "other")

    assert known.embed() == Knowledge(tmp_path / "other").embed() == 0


def test_forget_erases_the_vector(known):
    forget(known.project, known.ids["Refunds"])

    with closing(sqlite3.connect(known.index_files()[0])) as database:
        assert database.execute("SELECT count(*) FROM vectors").fetchone() == (len(ITEMS) - 1,)
    assert "Refunds" not in known.titles("Can a shopper be reimbursed?")


def test_with_the_model_off_missing_or_broken_words_still_work(
    known, model_folder, tmp_path, monkeypatch
):
    broken = shutil.copytree(model_folder, tmp_path / "broken")
    (broken / "onnx" / "model_quantized.onnx").write_bytes(b"not a model")
    for setting in ("off", tmp_path / "absent", broken):
        monkeypatch.setenv("KNOWQ_EMBEDDINGS", str(setting))

        assert known.titles("reimbursed") == []
        assert known.titles("pager") == ["On-call"]
    assert f"The model in {broken} cannot be loaded" in known.remarks[0]


CLS = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
PROMPTED = {"prompts": {"query": "query: ", "document": "passage: "}}


def other_model(model_folder, tmp_path, monkeypatch, files):
    """The default's weights, with a field that ONNX ignores, so that they are not recognised."""
    folder = shutil.copytree(model_folder, tmp_path / f"model{len(list(tmp_path.iterdir()))}")
    with (folder / WEIGHTS[0]).open("ab") as weights:
        weights.write(b"\x32\x01x")
    (folder / POOLING).parent.mkdir()
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    monkeypatch.setenv("KNOWQ_EMBEDDINGS", str(folder))
    return configured_model(tmp_path)


def test_another_model_is_run_as_its_files_say(known, model_folder, tmp_path, monkeypatch):
    with_files = partial(other_model, model_folder, tmp_path, monkeypatch)
    described = [
        {POOLING: {"pooling_mode": "mean"}},
        {POOLING: {"pooling_mode": "mean"}, PROMPTS: PROMPTED},
        {POOLING: CLS, PROMPTS: PROMPTED},
    ]
    cosines = set()
    for files in described:
        with_files(files)
        assert known.embed() == len(ITEMS)

        best = known.search("Can a shopper be reimbursed?")[0]
        cosines.add(round(best.evidence.cosine, 3))
        assert best.title == "Refunds"
        assert known.titles("How tall do giraffes grow?") == []
    assert len(cosines) == len(described)


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({}, "has no 1_Pooling/config.json"),
        ({POOLING: []}, "malformed"),
        ({POOLING: {"pooling_mode_weightedmean_tokens": True}}, "weightedmean"),
        ({POOLING: CLS, MODULES: [{"type": "sentence_transformers.models.Dense"}]}, "Dense"),
        ({POOLING: {"pooling_mode_max_tokens": True}}, "finds unrelated texts alike"),
    ],
)
def test_a_model_that_would_be_run_wrongly_is_refused(
    known, model_folder, tmp_path, monkeypatch, files, why
):
    other_model(model_folder, tmp_path, monkeypatch, files)

    assert known.titles("pager") == ["On-call"]
    assert "cannot run the model" in known.remarks[0] and why in known.remarks[0]


def test_the_setting_comes_from_the_environment_or_the_file(known, tmp_path, monkeypatch):
    monkeypatch.delenv("KNOWQ_EMBEDDINGS")
    assert configured_model(known.root).name == DEFAULT
    (tmp_path / "home").mkdir(exist_ok=True)
    (tmp_path / "home" / "config.toml").write_text("embeddings = false\n")
    assert configured_model(known.root) is None
    monkeypatch.setenv("KNOWQ_EMBEDDINGS", "somebody/other-model")
    assert configured_model(known.root).is_on_hub
    (known.root / "somebody" / "other-model").mkdir(parents=True)
    assert configured_model(known.root).folder == known.root / "somebody" / "other-model"


def test_the_runtime_keeps_no_telemetry(tmp_path):
    code = "import knowq.search.embeddings.embedder"

    subprocess.run([sys.executable, "-c", code], env={"HOME": str(tmp_path)}, check=True)

    assert list(tmp_path.iterdir()) == []
