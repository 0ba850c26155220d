"""Served episodes, without OpenEnv. Its clients are in tests/integrations/openenv."""

import json

import psutil
import pytest

from silo_core.runner.serving import EpisodeHost, Limits
from silo_core.store.events import Config
from silo_core.store.run import Run
from tests.building import build
from tests.support import PATIENCE, wait_for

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


LARGE = """
WORDS = {str(number): ["word"] for number in range(40)}
KEPT = {}

def create_state() -> dict[str, Any]:
    rows = {str(number): {"text": "x" * 30_000, "seen": []} for number in range(50)}
    return {"rows": rows, "list": [[number] for number in range(40)], "words": WORDS}

def later(write):
    import threading
    go = threading.Event()
    (thread := threading.Thread(target=lambda: go.wait() and write())).start()
    return lambda: go.set() or thread.join()

def loaded():
    import gc
    return sum(one["rows"] is not None for one in gc.get_objects() if type(one) is dict and one.get("words") is WORDS)

@verifier(id="V")
def grader(final, initial, context):
    return [check("Seen", final["rows"]["7"]["seen"] == [1, 2]), check("Whole", len(final["rows"]) == 50)]
"""


@pytest.fixture
async def crowd(blank, monkeypatch):
    """Gives a function that runs code in one of six episodes of a 1.5 MB world, which share one worker."""
    monkeypatch.setattr("silo_core.workers.sharing._USUAL_WORKERS", 1)
    monkeypatch.setattr("silo_core.workers.sharing.SharedWorkers._wait_seconds", lambda _: PATIENCE)
    build(blank, LARGE)
    host = EpisodeHost(blank.path, Config(), Limits(6, 600), False, lambda problem: None)
    episodes = [await host.open("T") for _ in range(6)]

    async def run(number, code=None):
        if code is None:
            return (await episodes[number].call("submit_answer", {"answer": ""})).reward
        result = (await episodes[number].call("do", {"code": code})).result
        assert not result.is_error, result
        return result.output

    yield run
    await host.close()


async def test_idle_worlds_of_plain_dicts_are_unloaded_and_come_back_as_they_were(crowd):
    for number in range(6):
        await crowd(number, f"state['rows']['7']['seen'].append(1); state['list'].append([{number}, 1.0, True, 2**70])")
        await crowd(number, "state['rows']['0'] = state['rows'].pop('0')")
    assert await crowd(5, "result = loaded()") == 2
    for number in range(6):
        found = await crowd(number, "result = [repr(state['list'][-1]), list(state['rows'])[-1], list(state)]")
        assert found == [repr([number, 1.0, True, 2**70]), "0", ["rows", "list", "words"]]
        await crowd(number, "state['rows']['7']['seen'].append(2)")
    assert [await crowd(number) for number in range(6)] == [1] * 6


@pytest.mark.parametrize(
    ("keep", "write"),
    [
        ("KEPT['it'] = state['rows']", "KEPT['it']['7']['seen'].append(2)"),
        ("KEPT['it'] = state['rows']['7']['seen']", "KEPT['it'].append(2)"),
        ("state['rows']['8']['seen'] = state['rows']['7']['seen']", "state['rows']['8']['seen'].append(2)"),
        ("state['list'][0] = state['rows']['7']['seen']", "state['list'][0].append(2)"),
    ],
)
async def test_rows_that_something_else_refers_to_stay_loaded(crowd, keep, write):
    await crowd(0, f"state['rows']['7']['seen'].append(1); {keep}")
    for number in range(1, 6):
        await crowd(number, "pass")
    await crowd(0, write)
    assert await crowd(0) == 1


@pytest.mark.parametrize("others_before", [1, 3])
async def test_a_thread_that_a_tool_leaves_writes_to_its_own_world_alone(crowd, others_before):
    await crowd(0, "KEPT['finish'] = later(lambda: state['rows']['7']['seen'].extend([1, 2]))")
    for number in range(1, others_before + 1):
        await crowd(number, "pass")
    await crowd(others_before, "KEPT['finish']()")
    for number in range(1, 6):
        assert await crowd(number, "result = state['rows']['7']['seen']") == []
    assert await crowd(0) == 1
