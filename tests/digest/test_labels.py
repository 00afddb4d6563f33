from pathlib import Path

import pytest

from knowq.project.root import Project
from knowq.setup.sharing import choose_english_labels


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


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", '[digest]\nlabels = "en"\n'),
        ("# Ours\r\n[routing]\r\n", '# Ours\r\n[routing]\r\n\r\n[digest]\r\nlabels = "en"\r\n'),
        ("[digest] # Ours\nstage = true\n", '[digest] # Ours\nstage = true\nlabels = "en"\n'),
        ("digest.stage = true\n", 'digest.stage = true\ndigest.labels = "en"\n'),
        ("digest = {stage = true}\n", 'digest = {stage = true,labels = "en"}\n'),
        ("digest.labels = 'zh'\n", "digest.labels = 'zh'\n"),
    ],
)
def test_choosing_english_keeps_the_rest_of_the_file(tmp_path, before, after):
    (tmp_path / "knowq.toml").write_bytes(before.encode())
    choose_english_labels(Project(tmp_path))
    assert (tmp_path / "knowq.toml").read_bytes() == after.encode()
