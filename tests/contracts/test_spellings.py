import pytest

from wakeline_contracts.addresses import canonical, is_broadcast
from wakeline_contracts.states import parse_state


@pytest.mark.parametrize("text", ["@dev", "dev", "@@dev", "AGENT:dev", "AGENT:@dev", "human:Dev", "  @DEV\t"])
def test_every_spelling_of_an_address_is_one_agent(text):
    assert canonical(text) == "@dev"


def test_a_name_may_be_in_any_script_and_any_normal_form():
    assert canonical("समीक्षक") == "@समीक्षक"
    assert canonical("Zoe\N{COMBINING DIAERESIS}") == "@zo\N{LATIN SMALL LETTER E WITH DIAERESIS}"


@pytest.mark.parametrize("text", ["", "@", "two words", "@a,@b", "role:qa", "a" * 65, "@a/b", "@a\x00", "{a}"])
def test_an_ill_formed_address_is_nobody(text):
    assert canonical(text) is None


@pytest.mark.parametrize("text", ["*", "AGENT:*", "qa-*", "@All", "everyone", "@here", "channel", "agent:broadcast"])
def test_broadcasts_are_recognised(text):
    assert is_broadcast(text)


@pytest.mark.parametrize("text", ["InputRequired", "input_required", "Input Required", "TASK_STATE_INPUT_REQUIRED"])
def test_every_spelling_of_a_state_is_one_state(text):
    assert parse_state(text) == "input-required"
