"""Every command of the workbench, in the order of the help."""

from silo_tui.flows import auditing, comparing, creating, finding, keeping, moving, playing, running, sweeping
from silo_tui.workbench import Command, Workbench


def _playing(bench: Workbench) -> bool:
    return bench.session.focus is not None and bench.session.focus.playing


def _watching(bench: Workbench) -> bool:
    return not _playing(bench)


def _busy(bench: Workbench) -> bool:
    return bench.session.launching or bench.session.sweep.running or _playing(bench)


COMMANDS = [
    Command("previous", "left", "Previous step", "Step", moving.step(-1)),
    Command("next", "right", "Next step", "Step", moving.step(1), "step", shown_as="←→"),
    Command("first", "home", "First step", "Step", moving.first_step),
    Command("last", "end", "Last step", "Step", moving.last_step),
    Command("later", "n", "Next step that changed the world or failed", "Step", moving.notable_step(1)),
    Command("earlier", "N", "Previous step that changed the world or failed", "Step", moving.notable_step(-1)),
    Command("playback", "space", "Play the steps in turn, or pause", "Step", moving.play_or_pause),
    Command("why", "b", "The step behind the first failed check", "Step", moving.why),
    Command("run", "r", "Run an agent on the task", "Act", running.run_agent, "run", _watching),
    Command("play", "p", "Play the task by hand", "Act", playing.play, "play", _watching),
    Command("fork", "f", "Fork: go on by hand from this step", "Act", playing.fork, "fork", _watching),
    Command("call-tool", "", "Call a tool", "Act", playing.play, "call", _playing, shown_as="p"),
    Command("undo", "u", "Undo the last call made by hand", "Act", playing.undo, "undo", _playing),
    Command(
        "finish", "w", "Finish playing: give an answer and store the run", "Act", playing.finish, "finish", _playing
    ),
    Command("stop", "x", "Stop the run or the sweep, or discard the game", "Act", playing.stop, "stop", _busy),
    Command("case", "s", "Save as a case that must pass or must fail", "Act", keeping.save_case, "case", _watching),
    Command("compare", "c", "Compare with another run", "Act", comparing.compare_runs, "compare", _watching),
    Command("audit-task", "a", "Audit the task's verifier", "Act", auditing.audit_task, "audit", _watching),
    Command("audit-all", "", "Audit every task", "Act", auditing.audit_all),
    Command("accept", "A", "Accept the audit's finding, with a reason", "Act", auditing.accept_finding),
    Command("new-sweep", "", "New sweep: tasks × agents × repeats", "Act", sweeping.new_sweep),
    Command("sweeps", "", "Open an earlier sweep", "Act", sweeping.choose_sweep),
    Command("replay", "R", "Replay against today's tools and data", "Act", comparing.show_replay),
    Command("expression", "colon", "Evaluate Python against this step's world", "Act", comparing.expression),
    Command("delete", "D,delete", "Delete this run", "Act", keeping.delete_run),
    Command("prune", "", "Delete old runs", "Act", keeping.prune_runs),
    Command("cases", "", "Go to the cases", "Act", keeping.show_cases),
    Command("baselines", "", "Update baselines of the cases", "Act", keeping.update_baselines),
    Command("edit", "e", "Edit the selected thing in $EDITOR", "Act", moving.edit, "edit"),
    Command("new-tool", "", "New tool", "Create", creating.new_tool),
    Command("new-task", "", "New task", "Create", creating.new_task),
    Command("new-verifier", "", "New verifier", "Create", creating.new_verifier),
    Command("new-data", "", "New data", "Create", creating.new_data),
    Command("new-environment", "", "New environment", "Create", creating.new_environment),
    Command("pane", "tab", "Next pane", "Look", moving.neighbouring_pane(1)),
    Command("pane-back", "shift+tab", "Previous pane", "Look", moving.neighbouring_pane(-1)),
    Command("diff", "1", "Diff: what changed", "Look", moving.tab("diff")),
    Command("call", "2", "Call: arguments, result and timing", "Look", moving.tab("call")),
    Command("world", "3", "World: all of it, at this step", "Look", moving.tab("world")),
    Command("source", "4", "Source: what is selected in the tree", "Look", moving.tab("source")),
    Command("problems", "5", "Problems", "Look", moving.tab("problems")),
    Command("audit", "6", "Audit: its findings and grid", "Look", moving.tab("audit")),
    Command("sweep", "S,7", "Sweep: pass rates by task and agent", "Look", sweeping.latest_or_new),
    Command("tab", "right_square_bracket", "Next tab", "Look", moving.neighbouring_tab(1), "tabs", shown_as="[ ]"),
    Command("tab-back", "left_square_bracket", "Previous tab", "Look", moving.neighbouring_tab(-1)),
    Command("span", "d", "Diff span: so far, this step alone, whole run", "Look", moving.diff_span),
    Command("flips", "F", "Only the runs whose verdict flipped", "Look", moving.only_flips),
    Command("filter", "slash", "Filter the pane", "Look", moving.filter_pane, "filter"),
    Command("zoom", "z", "Zoom the pane", "Look", moving.zoom, "zoom"),
    Command("copy", "y", "Copy the row", "Look", moving.copy),
    Command("back", "escape", "Go back", "Look", moving.back),
    Command("palette", "ctrl+p", "Palette: every command, and go to anything", "Silo", finding.palette, "palette"),
    Command("theme", "", "Change the theme", "Silo", finding.choose_theme),
    Command(
        "welcome",
        "",
        "Create a project here, or open the demo",
        "Silo",
        finding.welcome,
        offered=lambda bench: not bench.session.environments,
    ),
    Command("help", "question_mark", "Help: all keys", "Silo", finding.show_help, "help"),
    Command("quit", "q,ctrl+c", "Quit", "Silo", playing.leave, "quit"),
]
