"""`check_unchanged` and `check_never_changed`: checks that a world changed only at the allowed paths."""

from collections.abc import Iterable

from silo_core.authoring.context import VerifierContext, worlds_of
from silo_core.authoring.contrast import contrast, shown
from silo_core.authoring.differences import differences_of, with_differences
from silo_core.authoring.verifiers import make_check
from silo_core.jsondata.patch import Change, diff
from silo_core.jsondata.patterns import Paths
from silo_core.jsondata.values import ABSENT, Json, identity, pointer, split
from silo_core.scoring.grade import Check
from silo_core.world.paths import PathSpec, key_paths_of
from silo_core.world.trimming import Trimmed

_SHOWN = 80


def check_unchanged(
    label: str,
    final: object,
    initial: object,
    *,
    outside: Iterable[PathSpec] = (),
    required: bool = True,
    weight: float = 1,
    guard: bool = False,
) -> Check:
    """Check that nothing changed outside some paths. The detail names one stray change, with before and after.

    Args:
        label: What the check asserts, as shown in reports.
        final: The world after the run.
        initial: The world before it.
        outside: The paths that may change, each with everything below it. A path is a JSON Pointer,
            `"tickets/*/assigneeId"`, or a tuple of keys, `("orders", "#W/1", "status")`. It uses the JSON names,
            and `*` matches any one key. A path that cannot match raises ValueError.
        required: If false, the check affects the reward but cannot fail the run.
        weight: Its share of the reward, relative to the other checks.
        guard: If true, it earns nothing when it holds, and makes the reward 0 when it fails.

    Example:
        >>> initial = {"tickets": {"T1": {"owner": None, "status": "open"}}}
        >>> final = {"tickets": {"T1": {"owner": "Rosa", "status": "closed"}}}
        >>> check_unchanged("Only owners changed", final, initial, outside=["tickets/*/owner"]).detail
        '/tickets/T1/status changed: "open" → "closed"'
    """
    worlds = Trimmed([initial, final], key_paths_of(outside))
    before, after = worlds.as_json(worlds.paths)
    stray = _strays(diff(before, after), worlds.paths)
    detail = _summary(stray, len(stray))
    made = make_check(label, not stray, detail, required=required, weight=weight, guard=guard)
    return with_differences(made, differences_of(stray))


def check_never_changed(
    label: str,
    context: VerifierContext,
    outside: Iterable[PathSpec] = (),
    *,
    required: bool = True,
    weight: float = 1,
    guard: bool = False,
) -> Check:
    """Check that no call of the agent's changed anything outside some paths, even if a later call put it back.

    Args:
        label: What the check asserts, as shown in reports.
        context: The verifier's context.
        outside: The paths that may change, as for `check_unchanged`.
        required: If false, the check affects the reward but cannot fail the run.
        weight: Its share of the reward, relative to the other checks.
        guard: If true, it earns nothing when it holds, and makes the reward 0 when it fails.

    Example:
        >>> close = Call("close", {}, None, False, step=1, changes=[{"op": "add", "path": "/closed", "value": True}])
        >>> context = VerifierContext(task=env.tasks.get("TASK-002"), calls=[close])
        >>> check_never_changed("It only read", context).detail
        'step 1, close: /closed was added: true'
    """
    if not isinstance(context, VerifierContext):
        raise TypeError(f"check_never_changed takes the verifier's context, not a {type(context).__name__}.")
    key_paths, states = key_paths_of(outside), worlds_of(context)
    allowed = Trimmed(states, key_paths).paths if key_paths and states else Paths(map(pointer, key_paths))
    by_call = [(call, _strays((Change(**one) for one in call.changes), allowed)) for call in context.calls]
    found = [one for call, stray in by_call for one in differences_of(stray, call.step)]
    details = (f"step {call.step}, {call.tool}: {_summary(stray, len(found))}" for call, stray in by_call if stray)
    made = make_check(label, not found, next(details, ""), required=required, weight=weight, guard=guard)
    return with_differences(made, found)


def _strays(changes: Iterable[Change], allowed: Paths) -> list[Change]:
    return [change for change in changes if not allowed.cover(split(change.path)) and not _is_one_number(change)]


def _summary(stray: list[Change], total: int) -> str:
    if not stray:
        return ""
    # Report an edit rather than an added row, which is often just the log entry for that edit.
    first = min(stray, key=lambda change: (change.op == "add", change.path.count("/") < 3, change.path))
    return _describe(first) + (f", and {total - 1:,} more" if total > 1 else "")


def _is_one_number(change: Change) -> bool:
    return {type(change.before), type(change.value)} == {int, float} and bool(change.before == change.value)


def _describe(change: Change) -> str:
    path = change.path or "/"
    if change.before is ABSENT:
        return f"{path} was added: {_shown(change.value)}"
    if change.value is ABSENT:
        return f"{path} was removed: {_shown(change.before)}"
    before, after = contrast(identity(change.before).decode(), identity(change.value).decode(), _SHOWN)
    return f"{path} changed: {before} → {after}"


def _shown(value: Json) -> str:
    return shown(identity(value).decode(), _SHOWN)
