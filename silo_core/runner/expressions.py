"""Trying a line of Python against a run's worlds."""

import ast
import sys
from pprint import pformat
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from silo_core.errors import SiloError
from silo_core.project.tasks import Task
from silo_core.store.recording import Recording
from silo_core.workers.jobs import Job
from silo_core.workers.pool import Pool

if TYPE_CHECKING:
    from silo_core.in_worker.main import WorkerContext

_LONGEST = 20_000


class ExpressionResult(Struct, frozen=True):
    text: str
    is_error: bool = False


class _Evaluate(Job[ExpressionResult]):
    source: str
    task: Task
    recording: Recording
    step: int

    def perform(self, context: "WorkerContext") -> ExpressionResult:
        from silo_core.episode.tracebacks import problem_from

        names, printed = self._names(context), list[str]()
        try:
            with context.printing.to(printed.append):
                shown = _evaluate(self.source, names)
        except BaseException as error:
            return ExpressionResult("\n".join([*printed, str(problem_from(error, "expression"))]), is_error=True)
        return ExpressionResult("\n".join([*printed, shown])[:_LONGEST].strip("\n"))

    def _names(self, context: "WorkerContext") -> dict[str, Any]:
        from silo_core.authoring.verifiers import check, optional
        from silo_core.episode.grading import context_at, rebuilt_worlds

        environment = context.environment
        final, initial = rebuilt_worlds(environment, self.recording, self.step)
        verifier_context = context_at(environment.tasks.tasks.get(self.task.id, self.task), self.recording, self.step)
        helpers = getattr(sys.modules.get(f"{environment.package}.state"), "__dict__", {})
        return {
            "check": check,
            "optional": optional,
            **helpers,
            "final": final,
            "initial": initial,
            "context": verifier_context,
        }


def _evaluate(source: str, names: dict[str, Any]) -> str:
    """Statements may come first, as in `t = final.tickets["T"]; t.status`."""
    module = ast.parse(source.strip(), "<expression>")
    last = module.body.pop() if module.body and isinstance(module.body[-1], ast.Expr) else None
    exec(compile(module, "<expression>", "exec"), names)
    if not isinstance(last, ast.Expr):
        return ""
    return pformat(
        eval(compile(ast.Expression(last.value), "<expression>", "eval"), names), width=100, sort_dicts=False
    )


def evaluate(pool: Pool, source: str, task: Task, recording: Recording, step: int) -> ExpressionResult:
    """`final` is a copy of the world after `step`. Nothing that the expression does outlives it."""
    try:
        with pool.lease() as worker:
            worker.reusable = False
            return worker.run(_Evaluate(source, task, recording, step), "The expression")
    except SiloError as error:
        return ExpressionResult(error.message, is_error=True)
