import json

import pytest

from wakeline.masking import Mask


def mask(**variables):
    return Mask(variables.items())


@pytest.mark.parametrize(
    "name", ["OPENAI_API_KEY", "GH_TOKEN", "PGPASSWORD", "MYSQL_PWD", "client_secret", "SMTP_PASS", "AWS_ACCESS_KEY_ID"]
)
def test_a_secret_named_variables_value_is_masked(name):
    assert mask(**{name: "hunter2hunter2"}).text(f"{name}=hunter2hunter2\n") == f"{name}=[masked]\n"


@pytest.mark.parametrize(
    "name", ["PWD", "OLDPWD", "SSH_AUTH_SOCK", "GIT_AUTHOR_NAME", "API_KEY_FILE", "MAX_OUTPUT_TOKENS", "KEYBOARD"]
)
def test_an_ordinary_variables_value_stays(name):
    assert mask(**{name: "/srv/shop/checkout"}).text("in /srv/shop/checkout") == "in /srv/shop/checkout"


def test_a_value_of_under_eight_characters_stays():
    assert mask(A_TOKEN="1234567", B_TOKEN="abcdefgh").text("1234567 abcdefgh") == "1234567 [masked]"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("redis://:pw@host:6379/0", "redis://:[masked]@host:6379/0"),
        ("see postgres://app:p@ss@db/shop.", "see postgres://app:[masked]@db/shop."),
        ("redis+sentinel://h/s?sentinel_password=pw&db=1", "redis+sentinel://h/s?sentinel_password=[masked]&db=1"),
        ("https://ghp_0123456789abcdef@host/x ssh://git@host/x", "https://[masked]@host/x ssh://git@host/x"),
        ('["http://host:80","me@example.com"]', None),
        ("https://host:8080/users/me@example.com git@host:repo", None),
        ("create(reset_password=True, password=secret_of(user))", None),
        ("http://localhost:8080?email=bob@example.com", None),
    ],
)
def test_a_urls_password_is_masked_wherever_it_comes_from(text, masked):
    assert mask().text(text) == (masked or text)


def test_a_secret_is_masked_as_json_by_the_line_and_apart_from_its_url():
    hiding = mask(SIGNING_KEY='first "line"\nsecond line', DATABASE_URL="postgres://app:p%40ssw0rd1@db")
    printed = [json.dumps('first "line"\nsecond line'), "second line", "p@ssw0rd1"]
    assert [hiding.text(text) for text in printed] == ['"[masked]"', "[masked]", "[masked]"]


def test_an_envelopes_text_is_masked_but_never_its_ids_or_states():
    hiding = mask(DEPLOY_KEY="release-42", AUTH="auth-required")
    blocker = {"summary": "release-42 is refused", "options": ["release-42"], "waitingOn": ["release-42"]}
    task = {"id": "release-42", "status": "auth-required", "blocker": blocker}
    sent = json.loads(hiding.envelope(json.dumps({"message_id": "release-42", "task": task}).encode()))
    blocker |= {"summary": "[masked] is refused", "options": ["[masked]"]}
    assert sent == {"message_id": "release-42", "task": task}


def test_a_clean_envelope_keeps_its_bytes_and_a_broken_one_is_masked_as_text():
    hiding = mask(A_TOKEN="hunter2hunter2")
    assert hiding.envelope(b'{ "body":  "caf\\u00e9" }') == b'{ "body":  "caf\\u00e9" }'
    assert hiding.envelope(b'{"body": "\xff hunter2hunter2') == b'{"body": "\xff [masked]'


def test_a_variables_url_gives_away_a_password_with_a_slash_but_not_one_that_is_its_users_name():
    hiding = mask(SHOP="postgres://app:Zx9/kQ2+pLm4w@db/app", TEST="postgresql://postgres:postgres@db")
    assert (
        hiding.text("postgres://app:Zx9/kQ2+pLm4w@db/app, postgresql") == "postgres://app:[masked]@db/app, postgresql"
    )


def test_only_the_envelopes_own_keys_are_spared():
    sent = {"body": {"id": "hunter2hunter2", "hunter2hunter2": 1}}
    assert b"hunter2" not in mask(A_TOKEN="hunter2hunter2").envelope(json.dumps(sent).encode())


@pytest.mark.parametrize("printed", [r'pa"ss\word$123', r"pa\"ss\\word\$123", r'pa"ss\\word$123'])
def test_a_secret_is_masked_as_a_shell_or_python_prints_it(printed):
    assert mask(PGPASSWORD=r'pa"ss\word$123').text(printed) == "[masked]"
