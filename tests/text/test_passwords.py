import random
import string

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
        ("id: admin, pw: {}", "Zx81kk02"),
        ("The admin password is {}.", "Tr0ub4dor&3"),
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


_SPELLINGS = r"""
{"accessToken":"@@"}
{\"refresh_token\": \"@@\"}
{"auths": {"registry.test": {"auth": "@@"}}}
{"name": "API_TOKEN", "value": "@@"}
//registry.test/:_authToken=@@
SECRET_KEY_BASE=@@
SESSION_SALT=@@
mvn verify -Dsonar.login=@@
export MAPS_KEY='@@'
ENV DEPLOY_TOKEN @@
signing_key: @@
- name: CLIENT_SECRET⏎  value: @@
apiToken: str = "@@"
os.environ["SERVICE_TOKEN"] = "@@"
setProperty("api.key", "@@")
<apiKey>@@</apiKey>
<add key="ClientSecret" value="@@" />
<key>APIKey</key>⏎<string>@@</string>
API key: @@
**Access token (staging):** `@@`
The webhook secret is @@.
| API key | @@ |
接口密钥：@@。
Authorization: Basic @@
curl -H "X-Api-Key: @@" https://api.test
curl -H 'Authorization: token @@'
PRIVATE-TOKEN: @@
Cookie: session=@@
curl -s https://api.test \⏎  -u deploy:@@
curl -u @@: https://api.test
vault login --token @@
tool --client-secret=@@
docker login -u ci -p @@ registry.test
mysql -u root -p@@ shop
redis-cli -h cache -a @@ ping
machine api.test login ci password @@
CREATE USER app IDENTIFIED BY '@@';
Endpoint=sb://bus.test/;SharedAccessKeyName=send;SharedAccessKey=@@
git clone https://@@§git.test/a.git
app:@@§tcp(db:3306)/shop
https://api.test/v1?access_token=@@&page=2
https://blob.test/a?sv=2024&sig=@@
""".strip().splitlines()
_ALPHABETS = (string.ascii_letters + string.digits, "0123456789abcdef")


def _drawn(seed, alphabet, length):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def _spelled(spelling, value):
    return spelling.replace("@@", value).replace("⏎", "\n").replace("§", "@")


@pytest.mark.parametrize("spelling", _SPELLINGS)
def test_a_random_value_is_found_in_each_ordinary_spelling(spelling):
    for alphabet in _ALPHABETS:
        for length in (20, 32, 64):
            text = _spelled(spelling, _drawn(spelling, alphabet, length))
            assert find_credential(text), text
            assert redact(text) == _spelled(spelling, "***")


@pytest.mark.parametrize("spelling", _SPELLINGS)
def test_a_placeholder_passes_in_each_of_them(spelling):
    for value in ("<token>", "${API_TOKEN}", "$TOKEN", "YOUR_API_KEY", "x" * 32, "***"):
        assert find_credential(_spelled(spelling, value)) is None, value


@pytest.mark.parametrize(
    "spelling",
    [
        "The staging token for the importer is @@, until May.",
        "api_key: >-⏎  @@",
        "Use this key:⏎⏎```⏎@@⏎```",
        "Try acme_live_@@",
    ],
)
def test_a_value_that_can_be_no_hash_is_found_near_a_name_or_after_a_prefix(spelling):
    value = _drawn(spelling, _ALPHABETS[0], 40)
    assert find_credential(_spelled(spelling, value))
    assert value not in redact(_spelled(spelling, value))


@pytest.mark.parametrize(
    "text",
    [
        "Fix token refresh in {hex}, and auth {hex}",
        "cache key: {hex}\nkey: {hex}\nCACHE_KEY={hex}\ntoken_hash = {hex}\nsha256: {hex}",
        "Idempotency-Key: {uuid}\nsession_id: {uuid}\nsecret_id: {uuid}\nlease token: {uuid}",
        "public_key = {mixed}\nnextPageToken: {mixed}\ndeploy key: ssh-ed25519 {mixed}",
        "The auth design is at https://docs.test/d/{mixed}/edit\nintegrity sha512-{mixed}",
        "password: $2b$12${mixed}\nhost key SHA256:{mixed}\npk_live_{mixed}",
        "token = getAccessTokenFromKeychainV2()\nsecret: prod-db-credentials-2026",
        "auth: OAuth2PasswordBearerWithCookie\napi_key = settings.STRIPE_API_KEY_V2",
        "docker run -u 1000:1000 -p 8080:80 app; mysql -u root -p shop; curl -u user:password",
        "The password is hashed. Pass --password to set one. The password is SHA-256 hashed.",
    ],
)
def test_hashes_ids_and_names_pass(text):
    digest, mixed = _drawn(text, _ALPHABETS[1], 40), _drawn(text, _ALPHABETS[0], 43)
    uuid = "-".join(_drawn(n, _ALPHABETS[1], size) for n, size in enumerate((8, 4, 4, 4, 12)))
    assert find_credential(text.format(hex=digest, uuid=uuid, mixed=mixed)) is None


def test_a_private_keys_lines_are_masked_with_its_heading():
    body = _drawn(0, _ALPHABETS[0], 64)
    heading = "-----{} RSA PRIVATE KEY-----"
    key = "\n".join([heading.format("BEGIN"), body, heading.format("END")])
    assert redact(f"Ours:\n{key}\nKeep it.") == "Ours:\n***\nKeep it."


def test_a_password_is_found_wherever_it_stands_in_a_large_text():
    for before in range((1 << 20) - 30, (1 << 20) + 5, 7):
        assert redact(" " * before + "password: hunter2").strip() == "password: ***"


@pytest.mark.parametrize(
    "text",
    [
        "Passwort: " + "hT7rq2Lm9x",
        "https://a.test/webhookb2/x/IncomingWebhook/" + "3fa9" * 8 + "/" + "3fa9c-" * 6,
        "1//0" + "gH7kQ2-x" * 9,
        "squ_" + "3fa9c" * 8,
        "EAA" + "Mb7Kq2" * 20,
    ],
)
def test_more_services_and_a_german_label_are_known(text):
    assert find_credential(text)
