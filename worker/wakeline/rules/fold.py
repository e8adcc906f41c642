"""Folds a batch of messages, timers and due wakes into one decision."""

from heapq import heappop, heappush

from wakeline.rules import handling, retention
from wakeline.rules.decision import Decision, Missing
from wakeline.rules.delivery import dead_letters, failed_writes
from wakeline.rules.effects import Effects
from wakeline.rules.inputs import Snapshot, Timer
from wakeline.rules.pacing import schedule
from wakeline.rules.parse.message import Invalid, Parsed
from wakeline.rules.policy import Policy
from wakeline.rules.state import State
from wakeline.rules.tasks import timers
from wakeline.timestamps import Timestamp

_MOST_EFFECT_BYTES = 8 * 1024 * 1024  # past this, the rest of the batch waits for the next commit
_RETRY_AFTER_BUG = 60_000


def fold(entries: list[Parsed], snapshot: Snapshot, policy: Policy) -> Decision | Missing:
    """Decide a batch. The same arguments always give the same result, and none of them is changed."""
    bugs: dict[str, Exception] = {}
    while True:
        attempt = _Attempt(snapshot, policy, skip=set(bugs))
        state = attempt.state
        try:
            attempt.run(entries)
        except Exception as error:
            if state.missing:  # it may have tripped over something that only seemed to be absent
                return Missing(state.missing)
            if attempt.in_hand in bugs:
                raise
            # The input may have been half applied, so start again without it.
            bugs[attempt.in_hand] = error
            continue
        if state.missing:
            return Missing(state.missing)
        records = state.changes()
        tasks = [state.tasks.change_of(task_id) for task_id in records["tasks"]]
        return Decision(state.now, policy.timing, records, tasks, attempt.effects, bugs | attempt.parser_bugs)


class _Attempt:
    """One pass over the inputs, in the order of their times."""

    def __init__(self, snapshot: Snapshot, policy: Policy, skip: set[str]) -> None:
        self.state = State(policy, snapshot)
        self.effects = Effects(snapshot.now, snapshot.last_id)
        self.in_hand = ""  # names the input that is being handled
        self.parser_bugs: dict[str, Exception] = {}
        self._snapshot = snapshot
        self._skip = skip
        self._timers = list(snapshot.timers)  # a heap

    def run(self, entries: list[Parsed]) -> None:
        if failures := self._snapshot.failed_writes:
            failed_writes.report(self.state, self.effects, failures)
            if failed_writes.cut_off_operator(self.state, failures):
                return
        horizon = self._handle_entries(entries)
        self._fire_timers(until=horizon)
        self.state.at = self.state.now
        if self._snapshot.spam_is_due:
            self._sweep_spam()
        self._consider_wakes(horizon)
        self._review_unused()

    def _handle_entries(self, entries: list[Parsed]) -> Timestamp:
        """Return the time up to which every message is handled."""
        state, effects, snapshot = self.state, self.effects, self._snapshot
        horizon = min(snapshot.horizon, snapshot.timer_horizon)
        for parsed in entries:
            at = parsed.entry.at
            if at > snapshot.timer_horizon or effects.size > _MOST_EFFECT_BYTES:
                return min(horizon, at)
            # Earlier timers go first, so a report sent before a deadline beats it however late both are handled.
            if self._timers:
                self._fire_timers(until=at)
            state.at, self.in_hand = at, parsed.entry.id
            if self.in_hand in self._skip:
                handling.give_up_on(state, effects, parsed)
                return min(horizon, at)  # the batch ends here, so that starting again stays cheap
            if type(parsed) is Invalid and parsed.bug:
                self.parser_bugs[self.in_hand] = parsed.bug
            handling.handle(state, effects, parsed)
            if state.tasks.touched:
                self._derive_timers()
        return horizon

    def _fire_timers(self, until: Timestamp) -> None:
        while self._timers and self._timers[0].due <= until:
            timer = heappop(self._timers)
            self.state.at, self.in_hand = timer.due, f"task {timer.task_id}"
            if self.in_hand in self._skip:
                self.effects.set_timer(timer.task_id, self.state.now + _RETRY_AFTER_BUG)
                continue
            self.effects.set_timer(timer.task_id, None)
            timers.fire(self.state, self.effects, timer.task_id)
            self._derive_timers()

    def _sweep_spam(self) -> None:
        self.in_hand = "spam"
        if self.in_hand in self._skip:
            self.effects.sweep_spam_again(self.state.now + _RETRY_AFTER_BUG)
        else:
            dead_letters.sweep_spam(self.state, self.effects)

    def _consider_wakes(self, horizon: Timestamp) -> None:
        for facts in self._snapshot.due_agents:
            self.in_hand = facts.agent
            if self.in_hand in self._skip:
                self.effects.look_again(facts.agent, self.state.now + _RETRY_AFTER_BUG)
            else:
                schedule.consider(self.state, self.effects, facts, horizon)
        self._derive_timers()

    def _review_unused(self) -> None:
        for name in self._snapshot.unused:
            self.in_hand = f"unused {name}"
            if self.in_hand in self._skip:
                self.effects.keep_for_now(name, self.state.now)
            else:
                retention.review(self.state, self.effects, name)

    def _derive_timers(self) -> None:
        """A task's one timer is worked out anew from its record, so no rule has to remember to cancel one."""
        state = self.state
        while state.tasks.touched:
            task_id, task = state.tasks.touched.popitem()
            due = timers.next_due(task, state.timing, state.at)
            self.effects.set_timer(task_id, due)
            if due is not None and due <= state.now:
                heappush(self._timers, Timer(due, task_id))
