"""Watches a run, and keeps what plugins answered about one job."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

import attrs

from fumarole.engine.decisions import Decisions
from fumarole.engine.hooks import Hook
from fumarole.engine.observers import Observer
from fumarole.engine.placement.survey import Survey, Verdict
from fumarole.hookspecs import VICTIM_HOOKS, WIRING
from fumarole.model.resources import Resources
from fumarole.model.snapshot import Status
from fumarole.model.state import Job, Node, Task

_OPENING_A_CLAIM = ("job_starving", "job_ready")
"""An action that evicts asks one of these about a job when its turn begins."""


class Answer(NamedTuple):
    hook: Hook
    value: Any


@attrs.define
class Round:
    """The tiers were asked about one node's possible victims."""

    cycle: int
    claimant: Task
    candidates: tuple[Task, ...]
    node: Node
    free: Resources
    """What the node had free before any of them went."""
    held: dict[str, Resources]
    """What each candidate's queue held."""
    answers: list[Answer] = attrs.Factory(list)


@attrs.frozen
class Headway:
    """How far the job had got when the tiers voted on whether it keeps what it was given."""

    ready: int
    """Its pods that held a node or a promise of one, from earlier too."""
    placed: dict[Task, Node]
    room_for: tuple[Task, Node] | None
    """One of its pending pods, and a node that had room for it beside those that were placed."""


@attrs.define
class Visit:
    """One action in one cycle."""

    cycle: int
    action: str
    admission: list[Answer] = attrs.Factory(list)
    starving: list[Answer] = attrs.Factory(list)
    """The answers up to the first no. They are all from the first asking unless the job did starve."""
    trial: Headway | None = None
    rounds: list[Round] = attrs.Factory(list)
    sparing: dict[Hook, None] = attrs.Factory(dict)
    protected: dict[Task, Answer] = attrs.Factory(dict)
    tried: dict[tuple[str, str], str] = attrs.Factory(dict)
    """By job and by what was weighed for it, the last outcome, in the order of those."""

    @property
    def unconvinced(self) -> str | None:
        """The plugin that held from the start that the job is not starving."""
        hooks = [answer.hook for answer in self.starving]
        is_first_asking = len(set(hooks)) == len(hooks)
        return hooks[-1].plugin if hooks and is_first_asking and not self.starving[-1].value else None


@attrs.frozen
class Turn:
    cycle: int
    verdicts: list[Verdict]
    free: list[Resources]
    """What each node had free, if none was chosen."""
    node: Node | None
    lacks: dict[str, str]
    """For each node that had no room, what it lacked: the same for all that differ only in how much they had free."""


class Recorder(Observer):
    def __init__(self, job: str | None, pods: Collection[str] = (), others: Collection[str | None] = ()) -> None:
        """Nodes and victims are recorded only for `pods`, which may be of any job; what is tried also for `others`."""
        self._job, self._pods, self._others = job, pods, others
        self.watches_nodes = bool(pods)
        self.visits: list[Visit] = []
        self.turns: dict[str, Turn] = {}
        """Each pod's last."""
        self._cycle = 0
        self._is_claiming = False
        self._nodes: Iterable[Node] = ()

    def follows(self, subject: Job | Task) -> bool:
        if isinstance(subject, Task):
            return subject.key in self._pods
        is_named = subject.key == self._job or subject.key in self._others
        return is_named or (self.watches_nodes and any(task.key in self._pods for task in subject.tasks))

    def cycle_starts(self, number: int, decisions: Decisions) -> None:
        self._cycle = number

    def action_starts(self, name: str) -> None:
        self.visits.append(Visit(self._cycle, name))
        self._is_claiming = False

    def node_chosen(self, survey: Survey, node: Node | None) -> None:
        free = [] if node else [one.future_idle for one in self._nodes]
        verdicts = survey.verdicts()
        refused = (one for one in self._nodes if not (verdicts[one.row].feasible or verdicts[one.row].plugin))
        lacks = {one.name: _lack(survey, one) for one in filter(survey.is_within, refused)}
        self.turns[survey.task.key] = Turn(self._cycle, verdicts, free, node, lacks)

    def tried(self, job: Job, what: str, outcome: str) -> None:
        if job.key == self._job or job.key in self._others:
            tried = self.visits[-1].tried
            tried.pop((job.key, what), None)
            tried[job.key, what] = outcome

    def wrap(self, hook: Hook) -> Callable[..., Any]:
        call = hook.call
        if hook.name not in (*_NOTES, *_OPENING_A_CLAIM, "execute"):
            return call
        names_victims = hook.name in WIRING and WIRING[hook.name].rule == "victims"

        def about_a_job(job: Job) -> Any:
            """In a backlog nearly all are of no interest."""
            is_subject = job.key == self._job
            if hook.name in _OPENING_A_CLAIM:
                self._is_claiming = is_subject
            return recorded(job) if is_subject and hook.name in _NOTES else call(job)

        def execute(session: Any, act: Any) -> None:
            self._nodes = session.nodes
            call(session, act)

        def recorded(*arguments: Any) -> Any:
            value = call(*arguments)
            if names_victims and isinstance(value, Iterable) and not isinstance(value, str):
                value = list(value)
            _NOTES[hook.name](self, Answer(hook, value), *arguments)
            return value

        if hook.name in ("job_enqueueable", "job_pipelined", *_OPENING_A_CLAIM):
            return about_a_job
        return execute if hook.name == "execute" else recorded

    def _admission(self, answer: Answer, job: Job) -> None:
        self.visits[-1].admission.append(answer)

    def _starving(self, answer: Answer, job: Job) -> None:
        answers = self.visits[-1].starving
        if not answers or answers[-1].value:
            answers.append(answer)

    def _trial(self, answer: Answer, job: Job) -> None:
        if not isinstance(answer.value, str):
            return
        tentative = (Status.ALLOCATED, Status.PIPELINED)
        placed = {task: task.node for task in job.tasks if task.node and task.status in tentative}
        nodes = dict.fromkeys(placed.values())
        shapes = {task.spec: task for task in reversed(job.pending_tasks)}.values()
        roomy = ((task, node) for task in shapes for node in nodes if task.request.fits_in(node.future_idle))
        self.visits[-1].trial = Headway(job.counts.ready + job.counts.pipelined, placed, next(roomy, None))

    def _protected(self, answer: Answer, task: Task) -> None:
        if self._is_claiming and answer.value is not None:
            self.visits[-1].protected[task] = answer

    def _gang_round(self, answer: Answer, job: Job, candidates: tuple[Task, ...]) -> None:
        if job.key == self._job and isinstance(answer.value, list) and len(answer.value) < len(candidates):
            self.visits[-1].sparing[answer.hook] = None

    def _round(self, answer: Answer, task: Task, candidates: tuple[Task, ...]) -> None:
        visit = self.visits[-1]
        is_relevant = task.group == self._job and candidates[0].job is not task.job
        if is_relevant and isinstance(answer.value, list) and len(answer.value) < len(candidates):
            visit.sparing[answer.hook] = None
        if task.key in self._pods and (node := candidates[0].node):
            if not visit.rounds or visit.rounds[-1].candidates is not candidates:
                held = {victim.job.queue_name: victim.job.queue.allocated for victim in candidates if victim.job}
                visit.rounds.append(Round(self._cycle, task, candidates, node, node.future_idle, held))
            visit.rounds[-1].answers.append(answer)


def _lack(survey: Survey, node: Node) -> str:
    return "lacks " + ", ".join(f"{name} (asks {survey.task.request.show(name)})" for name in survey.lacking(node))


_NOTES: dict[str, Callable[..., None]] = {
    "job_enqueueable": Recorder._admission,
    "job_starving": Recorder._starving,
    "job_pipelined": Recorder._trial,
    "protected": Recorder._protected,
    **dict.fromkeys(VICTIM_HOOKS, Recorder._round),
    "gang_victims": Recorder._gang_round,
}
"""The hooks whose answers are kept, and what keeps them."""
