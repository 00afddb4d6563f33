"""JSON as people and models write it."""

import pytest

from knowq.system.errors import KnowqError
from knowq.text.structured import read_json


def test_comments_last_commas_and_a_fence_change_nothing(tmp_path):
    path = tmp_path / "plan.json"
    path.write_text(
        '```json\n{ // "why\n "url": "https://a.test/*,]\\"```", /* x */ "n": [1, 2, // y\n],}\n```'
    )
    assert read_json(path) == {"url": 'https://a.test/*,]"```', "n": [1, 2]}


def test_a_real_fault_keeps_its_place(tmp_path):
    path = tmp_path / "plan.json"
    path.write_text('{ /* one\ntwo */ "a": 1 "b": 2}')
    with pytest.raises(KnowqError, match="line 2, column 15"):
        read_json(path)
