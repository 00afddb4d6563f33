import pytest

from knowq.jobs.workspaces import OutsideWorkspaces, confine
from knowq.project.settings import Settings, load_settings, variable_for
from knowq.system.errors import KnowqError
from knowq.text.credentials import find_credential, redact


@pytest.fixture
def config(tmp_path, monkeypatch):
    for name in Settings.model_fields:
        monkeypatch.delenv(variable_for(name), raising=False)
    monkeypatch.setenv("KNOWQ_HOME", str(tmp_path))
    return tmp_path / "config.toml"


def test_the_environment_beats_the_projects_table_which_beats_the_top(
    config, tmp_path, monkeypatch
):
    text = 'KNOWQ_SEARCH = "brave, tavily"\nauthor = "Top"\nknowz_timeout = 1\n'
    text += f'[projects."{tmp_path}"]\nauthor = "Here"\nknowz_timeout = 2'
    config.write_text(text, encoding="utf-16", newline="\r\n")
    monkeypatch.setenv("KNOWZ_TIMEOUT", "3")
    settings = load_settings(tmp_path)
    assert (settings.search, settings.author, settings.knowz_timeout) == (
        ("brave", "tavily"),
        "Here",
        3,
    )
    assert load_settings(tmp_path / "other").author == "Top"
    assert config.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('knowz_apikey = "hunter2"', "Did you mean 'knowz_api_key'"),
        ('knowz_timeout = "hunter2"', "knowz_timeout"),
        ("knowz_api_key = hunter2", "line 1"),
    ],
)
def test_a_bad_file_is_named_without_its_values(config, text, expected):
    config.write_text(text)
    with pytest.raises(KnowqError, match=expected) as raised:
        load_settings()
    assert str(config) in str(raised.value)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "secret",
    [
        "-----BEGIN OPENSSH " + "PRIVATE KEY-----",
        "AKIA" + "Q7Z2" * 4,
        "ghp_" + "aB3d" * 9,
        "sk-ant-" + "api03-aB3d" * 3,
        "xoxb-" + "1234-abcd" * 3,
        "ukz_" + "aB3d" * 5,
        "AIza" + "aB3d_" * 7,
    ],
)
def test_credentials_are_found_and_masked_wherever_they_stand(secret):
    for text in (secret, f"key={secret};", f"密钥是{secret}。", f'"{secret}"'):
        assert find_credential(text)
        assert secret not in redact(text)


@pytest.mark.parametrize(
    "text",
    [
        "The task-scheduler-with-a-very-long-hyphenated-name-that-goes-on restarts.",
        "Tokens start with ghp_ or sk-; set ghp_" + "x" * 36,
        "commit 3f9a1c20b7de3f9a1c20b7de3f9a1c20b7de3f9a, id 0a1b2c3d-1111-4a00-8a00-000000000001",
        "Send `Authorization: Bearer <token>`; the password is in the team's manager.",
    ],
)
def test_talk_about_credentials_is_none(text):
    assert find_credential(text) is None


def test_a_colon_separates_workspaces_unless_it_is_part_of_a_name(tmp_path):
    assert confine(tmp_path / "b", [f"{tmp_path}/a:{tmp_path}/b"]) == tmp_path / "b"
    assert confine(tmp_path / "a:x", [f"{tmp_path}/a:x"]) == tmp_path / "a:x"
    with pytest.raises(OutsideWorkspaces):
        confine(tmp_path / "a", [f"{tmp_path}/a:x"])


def test_a_stack_setting_is_refused_in_a_projects_table(tmp_path, monkeypatch):
    monkeypatch.setenv("KNOWQ_HOME", str(tmp_path))
    (tmp_path / "config.toml").write_text(f'[projects."{tmp_path}"]\nidle_seconds = 900\n')
    with pytest.raises(KnowqError, match="idle_seconds cannot differ"):
        load_settings(tmp_path)
