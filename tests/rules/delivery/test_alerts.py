from tests.rules.memory import Memory
from tests.talk import assign, move
from wakeline.rules.inputs import AgentFacts, Lease
from wakeline.rules.records import Episode


def topics(memory):
    return [ping["extra"]["topic"] for ping in memory.queue("@operator")]


def ended(memory, ending, **fields):
    episode = Episode(memory.now - 2, 1, "host", ending, memory.now - 1, **fields)
    return AgentFacts("@builder", waking_since=memory.now, lease=Lease(memory.now, episode))


def test_each_stalled_ping_names_its_topic():
    memory = Memory(dead_letter_count=1, hold_after=2)
    memory.send(assign(), move("@lead", "canceled", task={"id": "none"}))
    memory.advance(3_600)
    assert topics(memory) == ["dead-letters", "silent-task"]
    memory.send(due_agents=[ended(memory, "succeeded", tasks_given=["7"])])
    memory.send(due_agents=[ended(memory, "cannot-start")])
    assert topics(memory) == ["dead-letters", "silent-episode", "cannot-start"]


def test_an_alert_about_an_agent_is_raised_once_and_retracted_when_it_is_over():
    memory = Memory(hold_after=1)
    for _ in range(3):
        memory.send(due_agents=[ended(memory, "failed")])
    assert topics(memory) == ["failures"]
    memory.send(due_agents=[ended(memory, "succeeded")])
    assert topics(memory) == []
