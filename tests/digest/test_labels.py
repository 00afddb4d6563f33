from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("options", "status"),
    [("", "- 验证状态: unverified"), ('[digest]\nlabels = "English"\n', "- Status: unverified")],
)
def test_a_project_chooses_its_labels_and_a_workaround_has_a_section(knowq, options, status):
    (knowq.project / "knowq.toml").write_text(options)
    knowq("note", "workaround", "Retry the first request")

    text = Path(knowq.json("digest")["increment"]).read_text()

    assert status in text
    assert "## Workarounds\n- Retry the first request" in text
    assert "Other Notes" not in text
    assert knowq.json("list", "--category", "workaround")["items"]
