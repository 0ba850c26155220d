"""How runs look in a terminal."""

from collections.abc import Sequence
from typing import Any

import click
import msgspec

from silo_core.cli.shared import coloured, say, shown_path
from silo_core.errors import Problem
from silo_core.jsondata.values import as_text, compact
from silo_core.runner.wording import EARLY_ENDS, NonCallEvent, change_line, describe_event, early_end
from silo_core.scoring.grade import Check
from silo_core.scoring.reward import mean_reward
from silo_core.store.events import ToolReturn
from silo_core.store.index import RunSummary
from silo_core.store.recording import Recording, Step
from silo_core.store.run import Run
from silo_core.text import one_line, visible


def run_json(run: Run) -> dict[str, Any]:
    result = msgspec.to_builtins(run.result) if run.result else {"terminationReason": run.termination_reason}
    return {"runId": run.id, "runDir": str(run.path), "verdict": run.verdict, **result}


def _field(label: str, value: object) -> None:
    click.echo(f"  {label:<14}" + visible(str(value)).replace("\n", "\n" + " " * 16))


def _verdict(run: Run, width: int = 0) -> str:
    return coloured((run.verdict or run.status).upper().ljust(width))


def _heading(run: Run) -> None:
    say("\n  Silo Run\n")
    _field("Task", f"{run.info.task_id} — {run.info.task.title}")


def print_report(run: Run) -> None:
    _heading(run)
    if parent := run.info.parent:
        _field("Parent", f"{parent.run_id}, up to step {parent.step}")
    ended = early_end(run.termination_reason)
    click.echo(
        f"  {'Result':<14}{_verdict(run)}" + (f" ({one_line(ended)}: {EARLY_ENDS.get(ended, '')})" if ended else "")
    )
    if result := run.result:
        _field("Reward", f"{result.reward:.2f}")
        say()
        _field("Tool calls", result.tool_calls)
        _field("Successful", result.tool_calls - result.tool_errors)
        _field("Errors", result.tool_errors)
        if run.info.input_tokens or run.info.output_tokens:
            _field("Tokens", f"{run.info.input_tokens or 0:,} in, {run.info.output_tokens or 0:,} out")
        say()
        _field("Checks", f"{result.checks_passed} / {len(result.checks)}")
        _field("Required", f"{result.required_passed} / {result.required_total}")
        for check in result.checks:
            if not check.passed:
                print_check(check)
    _print_faults(run)
    say()
    _field("Saved", shown_path(run.path))


def print_check(check: Check) -> None:
    say(f"  {'✓' if check.passed else '✗'} {one_line(check.label)}{'' if check.required else ' (optional)'}")
    if check.detail:
        say(f"      {one_line(check.detail, 500)}")


def _faults(run: Run) -> list[tuple[str, str]]:
    """What went wrong beside the checks, each with a label for where."""
    recording, grade = run.recording, run.grade
    faults: list[tuple[str, Problem | str | None]] = [
        ("Ended", (recording.end.problem or recording.end.error) if recording.end else None),
        ("Verifier", grade.problem if grade else None),
    ]
    for step in recording.steps:
        faults += [(f"Step {step.number}", fault) for fault in (step.problem, *(flag.message for flag in step.flags))]
    faults += [("Damaged", problem) for problem in run.problems]
    if not run.passed:
        faults += [(f"Step {step.number}", _miscall(step)) for step in recording.steps]
    return [(label, str(fault)) for label, fault in faults if fault]


def _miscall(step: Step) -> str | None:
    """Why a call did not fit any tool. A tool's own refusals are part of the task."""
    failure = step.output if step.is_error and isinstance(step.output, dict) else {}
    if failure.get("code") in ("tool_not_found", "invalid_input"):
        return one_line(f"{step.tool}: {failure.get('message')}", 500)
    return None


def _print_faults(run: Run) -> None:
    if faults := _faults(run):
        say()
    for label, fault in faults[:10]:
        _field(label, fault)
    if len(faults) > 10:
        _field("", f"and {len(faults) - 10} more: silo runs show {run.id}")


def print_trial(run: Run, number: int, total: int) -> None:
    if number == 1:
        _heading(run)
        say()
    label = f"Run {number}/{total}"
    click.echo(
        f"  {label:<14}{_verdict(run, 5)}  {run.reward:.2f}  {run.id}  {early_end(run.termination_reason)}".rstrip()
    )
    if not run.passed and (faults := _faults(run)):
        _field("", one_line(faults[0][1], 500))


def print_tally(runs: Sequence[Run]) -> None:
    counted = [run for run in runs if RunSummary.of(run).counts]
    say()
    _field("Passed", f"{sum(run.passed for run in counted)} / {len(counted)}")
    if errors := sum(run.verdict == "error" for run in counted):
        _field("Not graded", f"{errors} (the verifier failed)")
    if len(counted) < len(runs):
        _field("Set apart", f"{len(runs) - len(counted)} (interrupted, or the model could not be reached)")
    if rewards := [run.reward for run in counted]:
        _field("Mean reward", f"{mean_reward(rewards):.2f}")
        _field("Best reward", f"{max(rewards):.2f}")
        _field("Worst reward", f"{min(rewards):.2f}")


def print_trace(recording: Recording) -> None:
    steps = iter(recording.steps)
    for event in recording.events:
        if isinstance(event, ToolReturn):
            print_step(next(steps))
        elif isinstance(event, NonCallEvent):
            speaker, text = describe_event(event)
            say(f"       {one_line(speaker)}: {one_line(text, 200)}")
    if recording.pending:
        say(
            f"    …  {one_line(recording.pending.tool)} {one_line(compact(recording.pending.input), 200)}  (unfinished)"
        )
    if recording.output is not None:
        say()
        _field("Output", as_text(recording.output))


def print_step(step: Step) -> None:
    say(f"  {step.number:>3}  {one_line(step.tool)} {one_line(compact(step.input), 200)}  {step.duration_ms:g} ms")
    say(f"       {'✗' if step.is_error else '→'} {one_line(compact(step.output), 200)}")
    for change in step.changes:
        say(f"       {change_line(change)}")
    for flag in step.flags:
        say(f"       ! {one_line(flag.message)}")
    if step.problem:
        say("       " + (step.problem.traceback or str(step.problem)).rstrip().replace("\n", "\n       "))
