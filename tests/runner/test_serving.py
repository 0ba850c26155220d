"""Served episodes, without OpenEnv. Its clients are in tests/integrations/openenv."""

import json

import psutil
import pytest

from silo_core.runner.serving import EpisodeHost, Limits
from silo_core.store.events import Config
from silo_core.store.run import Run
from tests.building import build
from tests.support import wait_for

SOURCE = """
import os, uuid

@verifier(id="V")
def grader(final, initial, context):
    return [check("Kept", final["ids"] == ["start", *(call.output for call in context.calls[1:])])]
"""
ADD = {"code": "state['ids'].append(result := uuid.uuid4().hex)"}


@pytest.fixture
async def host(blank):
    build(blank, SOURCE)
    task = json.loads((blank.path / "tasks/T.json").read_text())
    start = [{"op": "add", "path": "/ids", "value": ["start"]}]
    blank.write("tasks/T.json", json.dumps(task | {"initialChanges": start}))
    host = EpisodeHost(blank.path, Config(max_tool_calls=3), Limits(2, 600), False, lambda problem: None)
    yield host
    await host.close()


async def test_an_episode_keeps_its_world_and_its_limit_when_its_worker_is_killed(host):
    episode = await host.open("T")
    worker = psutil.Process((await episode.call("do", {"code": "result = os.getpid()"})).result.output)
    await episode.call("do", ADD)
    worker.kill()
    wait_for(lambda: worker.status() == psutil.STATUS_ZOMBIE)
    assert not (await episode.call("do", ADD)).result.is_error
    last = await episode.call("do", ADD)
    assert (last.ended.reason, last.reward) == ("max_tool_calls", 1)


async def test_arguments_that_cannot_be_sent_or_stored_cost_only_their_call(host):
    episode, deep = await host.open("T"), []
    for _ in range(100_000):
        deep = [deep]
    assert (await episode.call("do", {"code": deep})).result.output["code"] == "invalid_input"
    for answer in (deep, "\ud83d", float("nan")):
        assert (await episode.call("submit_answer", {"answer": answer})).result.output["code"] == "invalid_input"
    assert len(Run(host.runs / episode.id).recording.refused_answers) == 3
    assert (await episode.call("submit_answer", {"answer": ""})).reward == 1


async def test_a_new_server_deletes_the_scratch_folder_of_a_killed_one_and_no_other(host):
    (left := host.runs.with_name("run_killed") / "run_1").mkdir(parents=True)
    await EpisodeHost(host.environment, host.config, host.limits, False, host.report).close()
    assert list(left.parent.parent.iterdir()) == [host.runs]
