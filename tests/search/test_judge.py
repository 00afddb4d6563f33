"""The real judge, in this process and in the stack's."""

import shutil

import pytest

from knowq.jobs.embedded import Stack
from knowq.search.embeddings import warm
from knowq.search.embeddings.model import named_model

QUESTION = "Why are fares stored as whole cents?"
# As transformers 5.27 gives them on torch 2.16, with the full weights.
LOGITS = {
    "Fares are stored as whole cents, because floats lose money in rounding.": 9.894,
    "Fares for children are half the adult fare.": -7.575,
    "Headings are set in a serif typeface.": -11.363,
}
REFERENCE = pytest.approx(list(LOGITS.values()), abs=0.3)


@pytest.fixture
def model(known, judge_folder):
    return named_model(str(judge_folder), known.root)


def test_its_logits_are_those_of_the_reference_implementation(model):
    assert warm.judge(model, QUESTION, list(LOGITS)) == REFERENCE
    assert len(warm.judge(model, "why " * 5000, ["", "\udc80", "word " * 5000])) == 3


def test_it_gives_none_when_it_cannot_answer(model, model_folder, tmp_path):
    broken = shutil.copytree(model.folder, tmp_path / "broken")
    (broken / "judge" / "model.onnx").write_bytes(b"not a model")

    for setting in ("off", model_folder, broken):
        assert warm.judge(named_model(str(setting), tmp_path), QUESTION, ["A text."]) is None
    assert warm.judge(model, QUESTION, list(LOGITS), may_load=False) is None
    assert warm.judge(model, QUESTION, ["word " * 200] * 1000, seconds=0.05) is None


def test_the_stack_keeps_it_warm(knowq, judge_folder, monkeypatch):
    knowq("up")
    monkeypatch.setenv("KNOWQ_HOME", str(knowq.home))
    model = named_model(str(judge_folder), knowq.project)

    assert warm.judge(model, QUESTION, list(LOGITS)) == REFERENCE
    assert Stack.of_user().ask("status")["model_pid"]
    assert warm.judge(model, QUESTION, list(LOGITS), may_load=False) == REFERENCE
