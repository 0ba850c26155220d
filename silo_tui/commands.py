"""Every command of the workbench, in the order of the help."""

from silo_tui.flows import finding, moving, running
from silo_tui.workbench import Command

COMMANDS = [
    Command("previous", "left", "Previous step", "Step", moving.step(-1)),
    Command("next", "right", "Next step", "Step", moving.step(1), "step"),
    Command("first", "home", "First step", "Step", moving.first_step),
    Command("last", "end", "Last step", "Step", moving.last_step),
    Command("later", "n", "Next step that changed the world or failed", "Step", moving.notable_step(1)),
    Command("earlier", "N", "Previous step that changed the world or failed", "Step", moving.notable_step(-1)),
    Command("playback", "space", "Play the steps in turn, or pause", "Step", moving.play_or_pause),
    Command("run", "r", "Run an agent on the task", "Act", running.run_agent, "run"),
    Command("stop", "x", "Stop the run", "Act", running.stop_run, "stop", lambda bench: bench.session.launching),
    Command("edit", "e", "Edit the selected thing in $EDITOR", "Act", moving.edit, "edit"),
    Command("pane", "tab", "Next pane", "Look", moving.neighbouring_pane(1)),
    Command("pane-back", "shift+tab", "Previous pane", "Look", moving.neighbouring_pane(-1)),
    Command("diff", "1", "Diff: what changed", "Look", moving.tab("diff")),
    Command("call", "2", "Call: arguments, result and timing", "Look", moving.tab("call")),
    Command("world", "3", "World: all of it, at this step", "Look", moving.tab("world")),
    Command("source", "4", "Source: what is selected in the tree", "Look", moving.tab("source")),
    Command("problems", "5", "Problems", "Look", moving.tab("problems")),
    Command("tab", "right_square_bracket", "Next tab", "Look", moving.neighbouring_tab(1), "tabs"),
    Command("tab-back", "left_square_bracket", "Previous tab", "Look", moving.neighbouring_tab(-1)),
    Command("span", "d", "Diff span: so far, this step alone, whole run", "Look", moving.diff_span, "span"),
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
    Command("quit", "q,ctrl+c", "Quit", "Silo", lambda bench: bench.app.exit(), "quit"),
]
