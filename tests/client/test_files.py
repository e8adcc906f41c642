import io
import json

import pytest

from tests.talk import block, mail
from wakeline.client import files

ONE, TWO = json.dumps(mail()), json.dumps(block())


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        (f"{ONE}\n{TWO}", [1, 2]),
        (f"\ufeff\r\n{ONE}\r\n\r\n{TWO}\r\n", [2, 4]),
        (f"oops\n{ONE}\n[1\n{TWO}\n", [1, 2, 3, 4]),
        (f"[{ONE},\n{TWO}\n]", [1, 2]),
        (f"```json\n[{ONE},\n{TWO}]\n```\n", [1, 2]),
        (f"```\n{ONE}\n```", [2]),
        (json.dumps(block(), indent=2), [1]),
        (json.dumps(block(), indent=2)[:-4], [1]),
        ("\n \n", []),
    ],
)
def test_a_file_is_split_into_its_envelopes(text, numbers):
    assert [number for group in files.envelopes(io.BytesIO(text.encode())) for number, _ in group] == numbers
