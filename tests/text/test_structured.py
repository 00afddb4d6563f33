"""JSON and TOML as people and models write it."""

import pytest

from knowq.system.errors import KnowqError
from knowq.text.structured import read_json, read_toml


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


@pytest.mark.parametrize(
    ("read", "text", "ending"),
    [
        (read_json, '{\n\xa0"a": 1}', "U+00A0 NO-BREAK SPACE, not ASCII."),
        (read_json, "{“a”: 1}", "U+201C LEFT DOUBLE QUOTATION MARK, not ASCII."),
        (read_json, "", "(Expecting value)."),
        (read_toml, 'a = "é"\r\nb =\xa01', "U+00A0 NO-BREAK SPACE, not ASCII."),
        (read_toml, "a = “b”", "U+201C LEFT DOUBLE QUOTATION MARK, not ASCII."),
        (read_toml, "a = été\n", "(at line 1, column 5)."),
        (read_toml, "a =", "(at end of document)."),
    ],
)
def test_a_character_that_only_looks_right_is_named(tmp_path, read, text, ending):
    (path := tmp_path / "file").write_bytes(text.encode())
    with pytest.raises(KnowqError) as refusal:
        read(path)
    assert refusal.value.cause.endswith(ending)
