"""Every secret here is generated, and put together from parts so that no scanner reports it."""

import json

import pytest

from nullband.core.document import Document
from nullband.privacy import Projector
from nullband.privacy.redaction import redact
from nullband.study.settings import ProjectionSettings

TAIL = "q7Zk2LmP9xRt4VbN8cWd3FhJ6sYa1GuE5oKi"
BODY = f"{TAIL}+/{TAIL}\n{TAIL}=="
PREFIXES = (
    "sk- sk-proj- sk-ant-api03- sk_live_ rk_test_ whsec_ ghp_ github_pat_ glpat- xoxb-12-34- "
)
PREFIXES += "AIza ya29. hf_ npm_ pypi- SG. shpat_ dop_v1_ gsk_"


def block(kind, end=True):
    return f"-----BEGIN {kind}-----\n{BODY}" + f"\n-----END {kind}-----" * end


SECRETS = [
    *(("my key {} fails", prefix + TAIL) for prefix in PREFIXES.split()),
    ("use {}.", "AKIA" + "Q7ZK2LMP4XRT4VBN"),
    ("got {} back", f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhIn0.{TAIL}"),
    ("copied {} here", f"ghp_{TAIL[:20]}\u200b{TAIL[20:]}"),
    ("Authorization: Bearer {}\nAccept: */*", "abc"),
    ("-H 'authorization: Basic {}' failed", "YW5hOnMzY3JldA=="),
    ("I sent Bearer {}.", TAIL),
    ("X-Api-Key: {} is refused", TAIL),
    ("curl -u {} localhost", "ana:tulip"),
    ("Here:\n{}\nThanks", block("RSA PRIVATE KEY")),
    ("Here:\n{}\nThanks", block("PGP PRIVATE KEY BLOCK")),
    ("Here:\n{}\nThanks a lot", block("OPENSSH PRIVATE KEY", end=False)),
    ('{{"pem": "{}"}}', block("PRIVATE KEY").replace("\n", "\\n")),
    ("password={} fails", "tulip"),
    ("password={} fails", "tulip%20bulb;x&y"),
    ("DB_PASSWORD = '{}'", "two words"),
    ("export AWS_SECRET_ACCESS_KEY={}", f"{TAIL}/a+b"),
    ('{{"password": "{}", "user": "ana"}}', "tulip"),
    ("user: ana\nPassword: {}\nThanks", "tulip"),
    ("Password:\n{}\nThanks", "tulip77"),
    ("Senha: {} e não entra", "Tul!pa"),
    ("my password is {}, and it fails", "hunter2"),
    ("my PIN is {}.", "4821"),
    ("user: ana pass: {}", "hunter2"),
    ("DB_PASS={}", "tulip"),
    ("the key is {}.", TAIL),
    ("jdbc:oracle:thin:{}@db:1521:x", "ana/tulip"),
    ("Authorization: {}\nHost: a", 'Digest username="ana", response="abcdef"'),
    ("mysql --password {} db", "hunter2"),
    ("<password>{}</password>", "tulip"),
    ("Cookie: {}\nHost: example.org", "theme=dark; auth=abcdef"),
    ("Set-Cookie: {}; HttpOnly", "id=abcdef; Path=/"),
    ("with sessionid={} set", "abcdef"),
    ("https://example.org/?session={}&page=2", "abcdef"),
    ("https://example.org/a;jsessionid={} fails", "ABCDEF"),
    ("https://example.org/?PHPSESSID={}", "abcdef"),
    ("https://example.org/?sid={}", "abcdef"),
    ("https://example.org/?next=%2Fa%3Ftoken%3D{}", "abcdef"),
    ("https://example.org/reset/{}", TAIL),
    ("https://hooks.slack.com/services/{}", f"T0A/B0B/{TAIL}"),
    ("mongodb+srv://{}@db/x", "ana:tu/l#ip"),
    ("Server=db;Pwd={};Encrypt=yes", "tulip"),
    ("AccountName=a;AccountKey={};EndpointSuffix=b", f"{TAIL}+/=="),
]


@pytest.mark.parametrize(("around", "secret"), SECRETS)
def test_a_credential_goes_whole_and_its_sentence_stays(around, secret):
    assert redact(around.format(secret)) == around.format("[CREDENTIALS]")


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password",
        "Tests: pass=12, fail=0. Boarding pass: lost. The key: patience",
        "I forgot my password: can you help me?",
        "My password is wrong, and the password is case-sensitive.",
        "The password is 12 characters long. Password: expired",
        "Password reset on 2024-03-12 at 10:30:45. Token: 2024-03-12",
        'I get "password is too short" when I click the password "Save changes" button',
        "The bearer of bad news has a basic understanding of basic responsibilities.",
        "Authorization: pending. Cookies: we use them. The secret: patience",
        "It is a secret B2B deal with max_tokens=100, and a token of thanks.",
        "See sk-learn-is-a-library-for-python and the key-performance-indicators.",
        "-----BEGIN PUBLIC KEY----- is how it starts",
        "https://example.org:8080/a?page=2&sort=name",
    ],
)
def test_talk_about_credentials_stays(text):
    assert redact(text) == text


def test_a_nested_value_goes_when_its_key_names_a_credential(tmp_path):
    document = Document("", {"form": {"db_password": "tulip", "user": "ana"}})
    payload = Projector(ProjectionSettings(fields=["form"]), tmp_path).payload(document)
    assert json.loads(payload.json) == {"form": {"db_password": "[CREDENTIALS]", "user": "ana"}}
