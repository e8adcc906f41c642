"""How much the idle filter stops and the acknowledgement rule quiets, on model-labelled messages."""

from tests.benchmarks.rig import Row
from tests.rules.parse.test_idle_wording import EXAMPLE_SETS, examples, rows_of
from wakeline.rules.parse.acknowledgements import only_acknowledges
from wakeline.rules.parse.idle.wording import says_only_idle

_UNTUNED = 120  # the last examples were written after the grammar, and must not be used to change it


def stopped(_):
    rows = [row for name in EXAMPLE_SETS for row in rows_of(name)]
    for what, sample, least in (("developed against", rows[:-_UNTUNED], 85), ("not tuned to", rows[-_UNTUNED:], 75)):
        idle, work = (
            [says_only_idle(row["subject"], row["body"], "@builder") for row in sample if row["label"] == label]
            for label in ("idle", "work")
        )
        found = f"{sum(idle)} of {len(idle)} idle, {sum(work)} of {len(work)} work"
        met = sum(idle) * 100 >= least * len(idle) and not any(work)
        yield Row(f"Stopped, of wording that the filter was {what}", found, target=f"≥ {least}%, no work", met=met)
    yield _quieted()


def _quieted():
    acks = [only_acknowledges(*text) for text in examples("acknowledgements.jsonl", "acknowledgement")]
    sets = ["acknowledgements.jsonl", *EXAMPLE_SETS]
    work = [only_acknowledges(*text) for name in sets for text in examples(name, "work")]
    found = f"{sum(acks)} of {len(acks)} acknowledgements, {sum(work)} of {len(work)} work"
    met = sum(acks) * 100 >= 60 * len(acks) and not any(work)
    return Row("Quieted, of wording that the rule was developed against", found, target="≥ 60%, no work", met=met)
