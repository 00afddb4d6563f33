import pytest

from knowq.text.credentials import find_credential, redact


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("postgres://user:{}@host", "pw"),
        ("Use `redis://:{}@10.0.0.5:6379/0` for now", "k9Lm2qq"),
        ("mongodb+srv://app:{}@cluster0.test/db", "p@ss%2Fw0rd"),
        ('password = "{}"', "correct horse battery"),
        ("password = '{}'", "swordfish"),
        ('{{"dbPassword": "{}"}}', "#Tr0ub4dor&3"),
        ("export DB_PASSWORD={}", "swordfish"),
        ("İ\n  passwd: {}\n", "hunter2"),
        ("- **Password:** `{}`", "hunter2"),
        ("Server=db;Uid=sa;Pwd={};", "Winter2026!"),
        ("数据库密码：{}。", "Zx81kk02"),
        ("client_secret: {}", "9f8a7b6c5d4e3f2a1b0c"),
        ('API_KEY = "{}"', "a53f435643de32c1"),
    ],
)
def test_a_password_is_found_and_masked(text, secret):
    assert find_credential(text.format(secret))
    assert redact(text.format(secret)) == text.format("***")
    assert find_credential(text.format("***")) is None


@pytest.mark.parametrize(
    "text",
    [
        "postgres://user:password@host, amqp://guest:guest@mq and mysql://app:<password>@db",
        "postgres://app:${DB_PASSWORD}@db, https://oauth2:$TOKEN@git.test and x://a:{pw}@b",
        "http://localhost:8080/@me, ssh://git@host:22/repo and https://a.test:443?to=a@b.test",
        'password = os.environ["DB_PASSWORD"]; password = settings.db_password2',
        'connect(password=password, passwd=user_pw); password = ""; password: str',
        'password: "{{ vault_db_password }}"\npassword: ${{ secrets.DB }}\nPASSWORD=%DB_PW%',
        'password = "changeme"\nPASSWORD=your-password-here\npassword = "…"\npassword: null',
        "Password: at least 12 characters. We hash each password: argon2id, never SHA-1.",
        "Reset the password: see https://wiki.test/reset. 密码：至少八位。",
        '"password": "Enter it again"\nPASSWORD_FILE=/run/secrets/db\npassword_min_length = 12',
        'token = "identifier"\nmax_token: 4096\nsecret: db-credentials-v2\nPWD=/home/ana',
    ],
)
def test_placeholders_references_and_prose_pass(text):
    assert find_credential(text) is None


def test_a_password_is_found_wherever_it_stands_in_a_large_text():
    for before in range((1 << 20) - 30, (1 << 20) + 5, 7):
        assert redact(" " * before + "password: hunter2").strip() == "password: ***"
