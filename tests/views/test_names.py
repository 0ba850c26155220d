import pytest

from silo_core.views.names import AgentNames

AGENTS = [
    "openai:gpt-4o-mini-2024-07-18",
    "openai:gpt-4o-mini-2024-09-12",
    "openai:gpt-4o-2024-08-06",
    "openai:gpt-4o",
    "anthropic:gpt-4o",
    "experiments/december/baseline/agents/main.py",
    "experiments/december/improved/agents/main.py",
]


@pytest.mark.parametrize("room", range(7, 50, 3))
def test_short_names_fit_and_differ(room):
    short = {AgentNames(AGENTS).short(agent, room) for agent in AGENTS}
    assert len(short) == len(AGENTS)
    assert max(map(len, short)) <= room


def test_two_spellings_of_one_file_keep_its_label():
    assert AgentNames(["./agents/a.py", "agents/a.py"]).label("./agents/a.py") == "a"
