import ast
from pathlib import Path

import pytest

import silo_core
from silo_core import ModelOptions, SiloError
from silo_core.jsondata.patch import Change, apply
from tests.building import build, do


@pytest.mark.parametrize("change", [Change("replace", "/row/gone", 2, 1), Change("add", "/list/2", 1)])
def test_a_change_that_does_not_fit_is_refused(change):
    with pytest.raises(LookupError):
        apply({"row": {}, "list": [0]}, [change])


def test_a_field_lost_from_the_initial_world_is_damage(blank):
    episode = build(blank).episode("T")
    do(episode, "state['count'] = 1")
    run = episode.save()
    (run.path / "initial-state.json").unlink()
    (run.path / "initial-state.json").write_text("{}")
    with pytest.raises(SiloError, match="there is no 'count'"):
        blank.silo.runs.get(run.id).state()


def test_an_endless_iterator_meets_the_size_limit(blank):
    episode = build(blank).episode("T")
    step = do(episode, "import itertools; result = itertools.repeat('x' * 1000)")
    assert step.output["code"] == "internal_error"
    assert "larger than the limit" in step.problem.message
    with pytest.raises(SiloError, match="Return less"):
        episode.grade(output=iter(lambda: "x" * 1000, None))


def test_an_iterator_gives_all_its_items_with_their_sets_sorted(blank):
    step = do(build(blank).episode("T"), "result = ({8, 1, n + 9} for n in range(600))")
    assert step.output == [[1, 8, n + 9] for n in range(600)]


def test_no_replay_is_offered_for_a_run_whose_verifier_has_gone(blank):
    build(blank).episode("T").save()
    blank.edit("index.py", "verifiers = [grader]", "verifiers = []")
    [run] = blank.silo.runs.regrade().ungradable
    assert "does not list" in run.reason
    assert "replay" not in run.reason


def test_an_early_end_is_beside_the_verdict_in_a_comparison_and_a_replay(blank):
    run = build(blank).run("T", blank.agent("def agent(ctx): raise RuntimeError"))
    assert "PASS (agent_error)" in blank.cli("runs", "compare", run.id, run.id).stdout
    assert "Recorded: PASS (agent_error)." in blank.cli("runs", "replay", run.id).stdout


def test_mistyped_input_is_a_silo_error(blank):
    env = build(blank)
    with pytest.raises(SiloError, match="There is no agent"):
        env.run("T", "~no-such-user/agent.py")
    with pytest.raises(SiloError, match="base URL cannot be read"):
        env.run("T", "openai:model", model=ModelOptions(base_url="http://["))
    with pytest.raises(SiloError, match="Did you mean openai"):
        blank.silo.runs.export(format="opnai")


def test_the_public_names_are_the_same_for_type_checkers_and_at_run_time():
    imports = [
        node for node in ast.walk(ast.parse(Path(silo_core.__file__).read_text())) if isinstance(node, ast.ImportFrom)
    ]
    typed = {alias.name: node.module for node in imports for alias in node.names if node.module.startswith("silo_core")}
    lazy = {name: f"silo_core.{home}" for home, names in silo_core._HOMES.items() for name in names}
    assert typed == lazy | {"__version__": "silo_core.version"}
    assert sorted(typed) == sorted(silo_core.__all__)
