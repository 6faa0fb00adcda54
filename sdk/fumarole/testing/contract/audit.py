"""Watches a run, and examines one plugin before each action and at each choice of a node."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from random import Random
from typing import Any, TypeVar

from fumarole.engine.act import Act
from fumarole.engine.cycle import Cycle
from fumarole.engine.decisions import Decisions
from fumarole.engine.hooks import Hook
from fumarole.engine.memory import copied
from fumarole.engine.observers import Observer
from fumarole.engine.placement.survey import Survey
from fumarole.engine.refusals import Refusal
from fumarole.engine.session import Session
from fumarole.engine.working_copy import WorkingCopy
from fumarole.hookspecs import OWN_KEY_HOOKS, WIRING
from fumarole.model.state import Node, Task
from fumarole.testing.contract.activity import Activity
from fumarole.testing.contract.bare import BEYOND_TASK_AND_NODE
from fumarole.testing.contract.breach import Breach, alike
from fumarole.testing.contract.conduct import AuditedAct
from fumarole.testing.contract.examiner import Examiner, Fact
from fumarole.testing.contract.guard import Guard
from fumarole.testing.contract.invariants import check_binds
from fumarole.testing.contract.memory import difference
from fumarole.testing.contract.remedies import occasions, proposals
from fumarole.testing.contract.transcript import plain

_Item = TypeVar("_Item")

_TASKS_ASKED_ABOUT = 3
_MOVES_IN_A_TRIAL = 3


class Audit(Observer):
    watches_nodes = True
    _cycle: Cycle | None
    _examiner: Examiner

    def __init__(self, plugin: str, cluster: WorkingCopy, guard: Guard, activity: Activity, random: Random) -> None:
        self._plugin, self._cluster, self._random = plugin, cluster, random
        self._guard, self._activity = guard, activity
        self._misplaced: dict[Task, Refusal | None] = {}
        self._cached: dict[tuple[Hook, Hashable], Fact] = {}
        self._lasting: dict[tuple[str, Hashable], Fact] = {}

    def cycle_starts(self, number: int, decisions: Decisions) -> None:
        self._cycle = None
        self._cached.clear()
        self._misplaced.clear()

    def wrap(self, hook: Hook) -> Callable[..., Any]:
        call = hook.call

        def audited(session: Session, act: Act) -> None:
            self._audit(session._cycle, act, partial(call, session))

        def guarded(*arguments: Any) -> Any:
            with self._guard.watching(hook):
                answer = call(*arguments)
                answer = list(answer) if isinstance(answer, Iterator) else answer
            self._activity.note(hook, arguments, answer)
            return answer

        def twice(subject: object) -> Any:
            answer = guarded(subject)
            first = Fact(hook, (subject,), plain(answer))
            _hold_to_determinism([first], [first._replace(answer=plain(call(subject)))])
            return answer

        if hook.name == "execute":
            return audited
        if hook.plugin != self._plugin:
            return call
        return twice if hook.name in WIRING and WIRING[hook.name].static else guarded

    def node_chosen(self, survey: Survey, node: Node | None) -> None:
        self._hold_to_declarations([*self._examiner.keys(), *self._examiner.nodes(survey.task)])

    def _audit(self, cycle: Cycle, act: Act, execute: Callable[[Act], object]) -> None:
        is_first = self._cycle is None
        if is_first:
            self._cycle, self._examiner = cycle, Examiner(cycle, self._plugin, self._guard)
            self._check_sums()
            self._examiner.shapes()
        # One trial in each cycle would always meet the same state, and one before each action is slow.
        if self._random.random() < 0.4:
            self._trial(act)
        bound = len(cycle.decisions.binds)
        if cycle.notes.action == self._plugin:
            self._activity.has_acted |= AuditedAct(cycle, self._misplaced)._run(execute)
        else:
            execute(act)
        check_binds(cycle, cycle.decisions.binds[bound:], self._misplaced)
        if cycle.notes.action == cycle.policy.actions[-1].settings.name:
            for hook in (hook for hook in cycle.tiers.hooks["remedies"] if hook.plugin == self._plugin):
                self._check_remedies(cycle, hook)

    def _check_remedies(self, cycle: Cycle, hook: Hook) -> None:
        if not (cases := self._some(occasions(cycle, self._plugin), _TASKS_ASKED_ABOUT)):
            return
        tasks, memory = self._some(self._pending(), 1), cycle.memory.get(self._plugin)
        before, remembered = self._facts(tasks), copied(self._plugin, memory)
        _hold_to_determinism(*([proposals(hook, case) for case in cases] for _ in range(2)))
        if memory and (changed := difference(remembered, memory)):
            raise Breach("remedies", f"{hook.method} changed memory.{changed[0]}")
        for was, now in _differences(before, self._facts(tasks)):
            raise Breach("remedies", f"{was.question()} gave {was.said}, and {now.said} once {hook.method} was asked")

    def _check_sums(self) -> None:
        """A tally does not ask again about a job that has not changed."""
        for measure, tally in self._cluster.tallies.items():
            for job in self._cluster.jobs.values():
                kept, truly = tally._parts.get(job), tally._measure(job)
                if job not in self._cluster.changed and not alike(kept, truly):
                    problem = f"{getattr(measure, '__name__', measure)} for job {job.key} gives {truly}"
                    fix = "The measure of a tally may read only the job and its tasks"
                    raise Breach("cached", f"{problem}, but the engine still counts {kept}. {fix}")

    def _trial(self, act: Act) -> None:
        """Place and evict a few pods, take it all back, and see whether the plugin answers as it did before."""
        pending = self._pending()
        tasks = self._some(pending, _TASKS_ASKED_ABOUT)
        before = self._facts(tasks)
        _hold_to_determinism(before, self._facts(tasks))
        with act.statement() as attempt:
            victims = self._examiner.victims(list(self._cluster.tasks.values()))
            for victim in self._some(victims, self._random.randrange(_MOVES_IN_A_TRIAL)):
                if self._examiner.victims([victim]):
                    attempt.evict(victim)
            for task in self._some(pending, _MOVES_IN_A_TRIAL):
                if self._examiner.may_be_placed(task) and (nodes := list(act.feasible_nodes(task))):
                    attempt.allocate(task, self._random.choice(nodes))
            self._facts([task for task in tasks if task.node is None])
        for was, now in _differences(before, self._facts(tasks)):
            problem = f"{was.question()} gave {was.said}, and {now.said} once a statement had been discarded"
            raise Breach("undo", f"{problem}. on_deallocate and on_allocate must each undo the other")

    def _facts(self, tasks: Sequence[Task]) -> list[Fact]:
        examiner = self._examiner
        facts = [*examiner.keys(), *examiner.checks(tasks), *(f for task in tasks for f in examiner.nodes(task))]
        self._hold_to_declarations(facts)
        return facts

    def _hold_to_declarations(self, facts: Iterable[Fact]) -> None:
        for fact in (fact for fact in facts if fact.given is not None):
            declared = fact.hook.cached
            first = self._cached.setdefault((fact.hook, fact.given), fact)
            if first.differs_from(fact):
                problem = f"{fact.question()} gives {fact.said}, but the engine may reuse {first.said}"
                if declared and declared.reads == "auto":
                    raise Breach("cached", f"{problem}. {BEYOND_TASK_AND_NODE}")
                if fact.hook.name in OWN_KEY_HOOKS:
                    promise = "Under @cached a key may change only when the item's own tasks do"
                    raise Breach("cached", f"{problem}. {promise}. Remove @cached")
                limit = f'reads="{declared.reads}" declares' if declared else "its parameters, which lack `task`"
                fix = ". Remove @cached" if declared and declared.reads == "own" else ""
                raise Breach("cached", f"{problem}. It reads more than {limit}{fix}")
            if declared and declared.lasting:
                first = self._lasting.setdefault((fact.hook.method, fact.given), fact)
                if first.differs_from(fact):
                    problem = f"{fact.question()} gives {fact.said}, but gave {first.said} in an earlier cycle"
                    raise Breach("cached", f"{problem}. Remove lasting=True")

    def _pending(self) -> list[Task]:
        return [task for job in self._examiner.waiting_jobs() for task in job.pending_tasks]

    def _some(self, items: Sequence[_Item], count: int) -> list[_Item]:
        return self._random.sample(items, min(count, len(items)))


def _hold_to_determinism(first: Sequence[Fact], again: Sequence[Fact]) -> None:
    for was, now in _differences(first, again):
        raise Breach("deterministic", f"{was.question()} gave {was.said:.200}, and asked again {now.said:.200}")


def _differences(before: Sequence[Fact], after: Sequence[Fact]) -> Iterator[tuple[Fact, Fact]]:
    earlier = {(fact.hook, fact.about): fact for fact in before}
    for fact in after:
        was = earlier.get((fact.hook, fact.about), fact)
        if was.differs_from(fact):
            yield was, fact
