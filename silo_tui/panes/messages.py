"""How speakers, messages and a task's briefing are drawn, in panes and in the dialogs that show them whole."""

from collections.abc import Iterable
from functools import partial

from silo_core.project.tasks import Task
from silo_core.project.users import SimulatedUser
from silo_core.runner.wording import brief_arguments
from silo_core.text import count
from silo_core.views.trace import Remark
from silo_tui.targets import ToPage
from silo_tui.text import Part, joined, line
from silo_tui.widgets.rows import FileLine, Row, Rows
from silo_tui.wrapping import unwrapped

USER_STYLE = "literal"
UNSEEN = ("  not shown to the agent", "muted")
NOTES = {"aside": "not said", "unheard": "not heard"}


def speaker_style(speaker: str) -> str:
    return {"user": USER_STYLE, "agent": "name"}.get(speaker, "muted")


def margin(remark: Remark) -> Part:
    """Return the rule beside a message: heavy for the user, thin for the agent, dotted for words that nobody got."""
    if remark.kind != "message":
        return "┊ ", "muted"
    return "┃ " if remark.speaker == "user" else "│ ", speaker_style(remark.speaker)


def add_remarks(rows: Rows, remarks: Iterable[Remark]) -> None:
    """Add each remark whole, under its speaker."""
    printing = False
    for remark in remarks:
        if remark.kind != "print":
            note = NOTES.get(remark.kind, "") if remark.text else ""
            about = joined([(note, "warn" if remark.kind == "unheard" else "muted"), (remark.facts, "muted")])
            rows.heading(remark.speaker if remark.kind == "refused" else remark.speaker.capitalize(), line("  ", about))
        elif not printing:
            rows.heading("Printed next")
        printing = remark.kind == "print"
        if remark.text:
            rows.prose(remark.text, indent=2)


def page_of(title: str, remarks: Iterable[Remark]) -> ToPage:
    return ToPage(title, partial(add_remarks, remarks=list(remarks)))


def add_briefing(rows: Rows, task: Task, policy: str, *, as_agent: bool) -> None:
    """Add all that the two sides are told. For someone who plays the agent, the policy comes before the user's goal."""
    user = task.simulated_user
    rows.heading("Instruction")
    rows.prose(task.instruction, indent=2)
    if user and not as_agent:
        _add_goal(rows, user)
    rows.heading("Policy")
    rows.prose(unwrapped(policy.strip()) or "None.", "" if policy.strip() else "muted", 2)
    if user and as_agent:
        _add_goal(rows, user)
    if user:
        _add_script(rows, user)


def add_simulated_user(rows: Rows, user: SimulatedUser, place: FileLine | None = None) -> None:
    _add_goal(rows, user, place)
    _add_script(rows, user, place)


def _add_goal(rows: Rows, user: SimulatedUser, place: FileLine | None = None) -> None:
    for title, text in (("User's goal", user.goal), ("User's persona", user.persona)):
        if text:
            rows.heading(title, line(UNSEEN))
            rows.prose(text, indent=2, place=place)


def _add_script(rows: Rows, user: SimulatedUser, place: FileLine | None = None) -> None:
    rows.heading("User's script", line((f"  at most {count(user.max_turns, 'turn')}", "muted")))
    if not user.script:
        absent = "None: a model or a function plays the user." if user.script is None else "Empty: the user leaves."
        rows.prose(absent, "muted", 2, place=place)
    for rule in user.script or ():
        when = f"when /{rule.when}/" if rule.when else "whatever is said"
        rows.prose(when + (", every time" if rule.repeat else ""), "string", 2, place=place)
        for call in rule.calls:
            rows.add(Row(line("    calls ", (call.tool, USER_STYLE), " ", brief_arguments(call.input)), place=place))
        if rule.say:
            rows.prose(f"“{rule.say}”", indent=4, place=place)
        if rule.leave:
            rows.prose("leaves", "muted", 4, place=place)
