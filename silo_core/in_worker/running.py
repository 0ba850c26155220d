"""Handlers of the jobs that make calls: rollouts and scripts."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, cast

from msgspec.structs import replace

from silo_core.agents.loading import load_user
from silo_core.authoring.agents import AgentInput
from silo_core.episode.conversation import CALLS_PER_TURN, User, UserTurn
from silo_core.episode.driver import Agent, drive, limits_of, load_agent, play_script
from silo_core.episode.episode import Episode
from silo_core.episode.grading import first_grade
from silo_core.episode.outputs import Verbatim
from silo_core.errors import SiloError
from silo_core.in_worker.context import WorkerContext, handles
from silo_core.jsondata.values import Json
from silo_core.project.agents import AgentFile, AgentSource, UserSource
from silo_core.project.models import ModelAgent
from silo_core.project.scripts import RefusedAnswer, Said, Script
from silo_core.scoring.grade import Grade
from silo_core.scoring.judge_rounds import grade_with_judge
from silo_core.settings import user_turn_seconds
from silo_core.store.events import VerifierResult
from silo_core.store.masking import masked, unmasked_script
from silo_core.store.recording import Recording
from silo_core.workers.jobs import (
    AskUser,
    CallResult,
    ImportAgent,
    ImportUser,
    JudgementsWanted,
    RemoteAgent,
    RemoteUser,
    Rollout,
    RunScript,
    Series,
    ToolInfo,
    UserPrompt,
    UserReply,
)

if TYPE_CHECKING:
    from silo_core.agents.conversation import ModelDriver


@handles(ImportAgent)
def import_agent(job: ImportAgent, context: WorkerContext) -> None:
    _agent(job.agent, context)


@handles(ImportUser)
def import_user(job: ImportUser, context: WorkerContext) -> None:
    user_for(job.user, context)


@handles(Rollout)
def roll_out(job: Rollout, context: WorkerContext) -> None:
    agent, episode = _agent(job.agent, context), Episode(context.environment, job.task, user_for(job.user, context))
    if job.history.timeline and isinstance(job.agent, ModelAgent):
        agent = partial(cast("ModelDriver", agent), earlier=episode.recording)
    with episode.writing(job.folder, job.config, job.parent, job.imported) as writer:
        with context.printing.to(episode.log):
            play(job.history, episode, context)
            drive(episode, agent, job.config, job.trial, context.set_deadline, job.history.open_turn)
        context.set_deadline()
        writer.finish(episode.recording, final_grade(episode, context, job.judge))


def final_grade(episode: Episode, context: WorkerContext, judge: bool) -> Grade:
    """Grade an episode that has ended. With `judge`, ask the host for the judgements that it lacks."""
    grade_now = partial(
        context.printing.into, lambda: first_grade(context.environment, episode.task, episode.recording)
    )
    return grade_with_judge(grade_now, lambda claims: context.ask(JudgementsWanted(claims))) if judge else grade_now()


@handles(Series)
def roll_out_series(job: Series, context: WorkerContext) -> Iterator[None]:
    names = chain.from_iterable(iter(context.receive, None))
    for trial, name in zip(job.trials, names, strict=False):
        roll_out(replace(job.template, folder=job.template.folder / name, trial=trial), context)
        is_reusable = context.is_reusable
        yield
        if not is_reusable:
            return


@handles(RunScript)
def run_script(job: RunScript, context: WorkerContext) -> Recording:
    episode = Episode(context.environment, context.environment.tasks.get(job.task_id))
    recording = episode.recording
    with context.printing.to(episode.log):
        play(job.script, episode, context)
    if job.finish:
        episode.end(unmasked_script(job.script).output, job.script.termination_reason)
        grade = context.printing.into(episode.verify)
        recording.add(VerifierResult.of(recording.stamp(), episode.task.verifier_id, grade))
    return masked(recording)


@handles(AskUser)
def ask_user(job: AskUser, context: WorkerContext) -> Recording:
    episode = Episode(context.environment, context.environment.tasks.get(job.task_id), user_for(job.user, context))
    with context.printing.to(episode.log):
        play(job.script, episode, context)
        context.set_deadline(user_turn_seconds(), "user_error")
        try:
            episode.resume_turn(job.script.open_turn or [])
        except SiloError:
            if not episode.recording.end:
                raise
    return masked(episode.recording)


def play(script: Script, episode: Episode, context: WorkerContext) -> None:
    def call_tool(name: str, arguments: Json) -> None:
        if len(episode.recording.steps) % 50 == 49:
            context.set_deadline()  # A long script is not a stuck one.
        episode.call_tool(name, arguments)

    play_script(script, episode, call_tool)


def _agent(source: AgentSource | RemoteAgent, context: WorkerContext) -> Agent:
    """Return the function that plays this agent. A file or a model is loaded once in each worker."""
    if isinstance(source, RemoteAgent):
        return partial(_relay_calls, context)
    if isinstance(source, Script):
        return load_agent(source)
    if source not in context.agents:
        if isinstance(source, AgentFile):
            context.agents[source] = load_agent(source)
        else:
            from silo_core.agents.conversation import ModelDriver

            context.agents[source] = ModelDriver(source)
    return context.agents[source]


def user_for(source: UserSource | RemoteUser, context: WorkerContext) -> User | None:
    """Return a user for one episode. Its file or model is loaded once in each worker."""
    if isinstance(source, RemoteUser):
        return partial(_relay_turn, context)
    if source not in context.users:
        context.users[source] = load_user(source)
    return context.users[source]()


def _relay_turn(context: WorkerContext, turn: UserTurn) -> str:
    """Ask the host for each of the user's calls, until it sends the reply."""
    recording = turn.episode.recording
    first = len(recording.steps) - len(turn.made)
    tools = [ToolInfo(one.name, one.description, one.input_schema, one.read_only, None, None) for one in turn.tools]
    while True:
        offered = tools if turn.calls < CALLS_PER_TURN else []
        move = context.ask(UserPrompt(recording.conversation, recording.steps[first:], offered))
        if isinstance(move, UserReply):
            turn.is_leaving = move.leave
            return move.text
        turn.call_tool(move.tool, move.input)


def _relay_calls(context: WorkerContext, ctx: AgentInput) -> Verbatim:
    """Ask the host for each call or message, until it sends a script that holds the answer."""
    request = context.ask(None)
    while not isinstance(request, Script):
        context.set_deadline(timeout_reason="timeout")  # The client may think for an hour, but a tool may not.
        if isinstance(request, Said):
            request = context.ask(CallResult(ctx.say(request.text), False))
            continue
        if isinstance(request, RefusedAnswer):
            result = limits_of(ctx).refuse_answer(request)
        else:
            result = ctx.call_tool(request.tool, request.input)
        request = context.ask(CallResult(result.output, result.is_error))
    return Verbatim(request.output)
