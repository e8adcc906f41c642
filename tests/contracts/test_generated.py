import json
from pathlib import Path

import jsonschema
import pytest

from contracts.generate import expected_files
from tests.talk import BLOCKER, assign, block, pings, send
from wakeline.rules.records import StoredBlocker, decoder, encode
from wakeline_contracts.blocker import Blocker

ROOT = Path(__file__).parents[2]


def schema(name):
    return json.loads((ROOT / f"contracts/wakeline_contracts/schemas/{name}.json").read_text())


def test_the_schemas_and_the_diagram_have_not_drifted():
    stale = [path.name for path, text in expected_files(ROOT).items() if path.read_text() != text]
    assert not stale, "run `make generate`"


def test_what_is_sent_and_what_is_written_fit_the_published_schemas(swarm):
    jsonschema.validate(block(), schema("envelope"))
    send(swarm, assign(), block(), block("8", blocker={"summary": ""}))
    for ping in pings(swarm, "@builder"):
        jsonschema.validate(ping, schema("ping"))
    client = swarm.client("@builder")
    jsonschema.validate(client.inbox().model_dump(mode="json"), schema("digest"))
    jsonschema.validate(client.done(7).model_dump(mode="json"), schema("receipt"))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"to": "@lead"}, schema("envelope"))


def test_a_blocker_is_stored_with_every_field_of_its_model():
    blocker = Blocker.model_validate(BLOCKER | {"retry": "Soon.", "artifactLink": "log.txt", "waitingOn": ["8"]})
    written = blocker.model_dump_json().encode()
    stored = decoder(StoredBlocker)(written)
    assert (encode(stored), stored.for_readers()) == (written, blocker)
