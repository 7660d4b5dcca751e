import re
from random import Random

import pytest

from nullband import NullbandError
from nullband.core.document import Document
from nullband.privacy import Projector, Redacted
from nullband.privacy.redaction import redact
from nullband.study.settings import ProjectionSettings


def payload(tmp_path, text, fields, returns=None, **more):
    if returns:
        (tmp_path / "own.py").write_text(f"def build(document):\n    return {returns}\n")
    settings = ProjectionSettings(tuple(fields), "own.py:build" if returns else None, **more)
    return Projector(settings, tmp_path).payload(Document(text)).data


def test_built_in_fields_give_the_shape_of_a_source_and_never_the_source(tmp_path):
    fields = ["source_shape", "has_citation", "has_date", "has_number", "word_count"]
    found = payload(tmp_path, "Up 3%.\nSource: https://example.org/a", fields)
    assert list(found.values()) == ["url", True, False, True, 4]


def test_redaction_comes_before_the_cut(tmp_path):
    found = payload(tmp_path, "Mail ana.reis@example.org now", ["excerpt"], excerpt_characters=14)
    assert found == {"excerpt": "Mail [EMAIL] n"}


def test_redaction_reaches_keys_lists_and_numbers_at_any_depth(tmp_path):
    returns = '{"a": {document.text: [{"b": document.text}, 351912345678, 12]}}'
    found = payload(tmp_path, "ana@example.org", ["a"], returns)
    assert found["a"]["[EMAIL]"][::2] == [{"b": "[EMAIL]"}, 12]
    assert found["a"]["[EMAIL]"][1].startswith("[")


def test_users_add_patterns(tmp_path):
    assert payload(tmp_path, "Case AB-1", ["text"], redact=(r"AB-\d",)) == {
        "text": "Case [REDACTED]"
    }


@pytest.mark.parametrize(
    ("fields", "returns", "message"),
    [
        (["a"], '{"a": 1, "b": 2}', "undeclared field b"),
        (["a", "b"], '{"a": 1}', "left out the field b"),
        (["a"], "int(document.text)", r"raised ValueError at line 2\. Nothing was sent"),
        (["a"], '{"a": eval("[" * 40 + "]" * 40)}', "more than 32 levels"),
        (["exerpt"], None, 'Did you mean "excerpt"'),
    ],
)
def test_a_faulty_projection_is_refused_without_quoting_the_text(
    tmp_path, fields, returns, message
):
    with pytest.raises(NullbandError, match=message) as raised:
        payload(tmp_path, "private words", fields, returns)
    assert "private" not in str(raised.value)


def test_a_payload_cannot_be_made_elsewhere():
    with pytest.raises(TypeError):
        Redacted('{"text": "raw"}')


def test_text_that_skips_the_rules_holds_nothing_that_they_would_find():
    words = "password pin is was pass token key Bearer basic cookie call tel ip NL v at"
    pieces = [*words.split(), "7", "06", "112", "123.", "98,", "1234", "hunter"]
    rng, never = Random(0), [re.compile("(?!)")]  # With a pattern of one's own, every rule runs.
    for _ in range(3000):
        text = " ".join(rng.choices(pieces, k=rng.randrange(1, 6)))
        assert redact(text) == redact(text, never)
