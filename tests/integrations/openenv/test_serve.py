"""OpenEnv's own clients against the real `silo serve`, on 127.0.0.1."""

import asyncio
import json
import os
import re
import signal
import subprocess
from contextlib import AsyncExitStack, asynccontextmanager

import httpx
import psutil
import pytest
import websockets
from openenv.core import GenericEnvClient, MCPToolClient
from openenv.core.env_server import CallToolAction

from tests.agents.provider import failure
from tests.building import build
from tests.episode.test_conversations import TIMELINE, library, timeline
from tests.runner.test_judging import KIND, fairly, judged
from tests.support import BIN, PATIENCE, wait_for


class Served:
    def __init__(self, desk, process, clients):
        self.desk, self.process, self._clients = desk, process, clients
        line = process.stdout.readline()
        assert line, self.log
        self.url = re.search(r"http://127\.0\.0\.1:\d+", line)[0]

    @property
    def log(self):
        return (self.desk.root / "serve.log").read_text()

    async def client(self, task_id=None, kind=GenericEnvClient):
        client = await self._clients.enter_async_context(kind(base_url=self.url))
        if task_id:
            await client.reset(task_id=task_id)
        return client


@asynccontextmanager
async def serving(desk, *options, **variables):
    command = [BIN / "silo", "serve", "--port", "0", *options]
    with (
        open(desk.root / "serve.log", "w") as log,
        subprocess.Popen(
            command, cwd=desk.root, stdout=subprocess.PIPE, stderr=log, text=True, env=os.environ | variables
        ) as process,
    ):
        try:
            async with AsyncExitStack() as clients:
                yield (served := Served(desk, process, clients))
            process.terminate()
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()
    assert "Traceback" not in served.log
    assert not list(desk.root.glob(".silo/cache/serving/*"))


async def call(client, name, **arguments):
    return await client.step({"type": "call_tool", "tool_name": name, "arguments": arguments})


async def do(client, code):
    return (await call(client, "do", code=code)).observation["result"]


async def tool_names(client):
    return [tool["name"] for tool in (await client.step({"type": "list_tools"})).observation["tools"]]


async def until(condition):
    return await asyncio.to_thread(wait_for, condition)


async def test_an_episode_is_stored_as_it_goes_and_only_its_last_step_has_a_reward(desk):
    desk.write("policy.md", "Be kind.")
    async with serving(desk, "--save") as served:
        client = await served.client()
        assert await tool_names(client) == ["list_tickets", "list_agents", "assign_ticket", "submit_answer"]
        assert (await call(client, "list_agents")).observation["result"]["code"] == "no_episode"
        with pytest.raises(RuntimeError, match="Did you mean TASK-00"):
            await client.reset(task_id="TASK-0001")
        with pytest.raises(RuntimeError, match="task_id or seed, not task"):
            await client.reset(task="TASK-001")
        start = await client.reset(task_id="TASK-001")
        instruction = desk.env.tasks.get("TASK-001").instruction
        assert (start.observation["policy"], start.observation["instruction"]) == ("Be kind.", instruction)

        for mistake in ({"task_id": "TASK-0001"}, {"seed": "3"}):  # Neither ends the episode.
            with pytest.raises(RuntimeError, match=r"no task|must be an integer"):
                await client.reset(**mistake)
        steps = [await call(client, "assign_ticket", ticket=1), await call(client, "assign")]
        steps += [await call(client, "submit_answer"), await call(client, "message_user", text="Hi")]
        kinds = [step.observation["error"]["error_type"] for step in steps]
        assert kinds == ["invalid_args", "tool_not_found"] * 2
        for ticket in ("TKT-001", "TKT-004"):
            steps.append(await call(client, "assign_ticket", ticketId=ticket, agentId="AGT-001"))
        assert {(step.reward, step.done) for step in (start, *steps)} == {(None, False)}
        live = desk.silo.runs.get("latest")
        assert (live.status, len(live.recording.steps), live.id) == ("running", 5, (await client.state())["episode_id"])

        last = await call(client, "submit_answer", answer="Both assigned.")
        assert (last.reward, last.done, last.metadata["verdict"]) == (1, True, "pass")
        again = await call(client, "submit_answer", answer="Again.")
        assert (again.reward, again.done, again.observation["result"]["code"]) == (None, True, "episode_over")
        run = desk.silo.runs.get("latest")
        assert (run.passed, run.result.agent_output, run.info.config.agent_path) == (True, "Both assigned.", "openenv")

        assert (await client.reset(seed=3)).observation["task_id"] == "TASK-002"
        await client.close()
        await until(lambda: desk.silo.runs.get("latest").verdict == "fail")
    assert served.log == ""


async def test_the_tool_client_talks_to_the_user(blank):
    library(blank)
    async with serving(blank, "--save", "--max-tool-calls", "1") as served:
        client = await served.client("T", MCPToolClient)
        assert [tool.name for tool in await client.list_tools()] == ["do", "renew", "message_user", "submit_answer"]

        async def say(text):
            return (await client.call_tool("message_user", text=text))["result"]

        assert (await say(5))["code"] == "invalid_input"
        assert [await say("MEMBER?"), await say("Shall I?")] == ["M-7", "Yes"]
        await client.call_tool("renew")
        assert await say("Try the app") == "Bye" and "has left" in await say("Hello?")
        last = await client.step(CallToolAction(tool_name="renew"))
        assert (last.done, last.reward, last.metadata["termination_reason"]) == (True, 1, "max_tool_calls")
    assert timeline(blank.silo.runs.get("latest")) == TIMELINE


async def test_a_client_never_sees_the_world_or_params_and_nothing_is_stored_unasked(blank):
    source = """
    def create_state() -> dict[str, Any]:
        return {"hidden": "secret-world"}

    def prepare_task(state, task):
        assert task.id == "T", state

    @verifier(id="V")
    def grader(final, initial, context):
        assert context.agent_output == "fair", (final, context.task.params)
        return [check("Right", False, f"{final} {context.task.params}")]
    """
    build(blank, source)
    blank.write("tasks/U.json", (blank.path / "tasks/T.json").read_text().replace('"T"', '"U"'))
    async with serving(blank) as served, httpx.AsyncClient(base_url=served.url, trust_env=False) as http:
        client = await served.client()
        with pytest.raises(RuntimeError, match="U cannot be started") as refused:
            await client.reset(task_id="U")
        seen = [refused.value]
        for answer in ("fair", "crash"):
            seen += [await client.reset(task_id="T"), await client.step({"type": "list_tools"}), await client.state()]
            seen.append(await call(client, "submit_answer", answer=answer))
        pages = [await http.get(path) for path in ("/state", "/schema", "/metadata", "/health")]
        pages.append(await http.post("/reset", json={"task_id": "T"}))
        assert [page.status_code for page in pages] == [200] * 5
        assert (await http.post("/reset", json={"task_id": "X"})).status_code == 400
        assert "secret" not in f"{seen} {[page.text for page in pages]}" and "secret" in served.log
    assert blank.silo.runs.list() == []


async def test_episodes_share_nothing_and_one_too_many_is_refused_until_another_ends_or_expires(blank):
    build(blank)
    async with serving(blank, "--max-episodes", "12", "--idle-seconds", "5", "--save") as served:
        extra = await served.client()
        clients = await asyncio.gather(*(served.client("T") for _ in range(12)))
        for times in (1, 2):
            adding = (do(one, f"result = state['count'] = state['count'] + {n}") for n, one in enumerate(clients))
            assert await asyncio.gather(*adding) == [n * times for n in range(12)]
        with pytest.raises(RuntimeError, match=r"at most 12 episodes at once.*--max-episodes"):
            await extra.reset(task_id="T")
        await clients[0].reset(task_id="T")
        assert await do(clients[0], "result = state['count']") == 0
        await call(clients[1], "submit_answer", answer="")
        await extra.reset(task_id="T")

        while served.log.count("episode_expired") < 11:  # All but the one that stays busy.
            assert await do(extra, "import time; time.sleep(0.1); result = 1") == 1
        late = await call(clients[2], "submit_answer", answer="")
        assert (late.done, late.reward, late.metadata["code"]) == (True, None, "episode_expired")
        assert "--idle-seconds" in late.observation["error"]["message"]
        await clients[2].reset(task_id="T")
        await until(lambda: sum(run.termination_reason == "timeout" for run in blank.silo.runs.list()) == 11)


async def test_a_long_or_huge_call_does_not_cost_its_episode_and_an_unplayed_one_is_not_saved(blank):
    build(blank)
    async with serving(blank, "--idle-seconds", "2", "--save") as served:
        client = await served.client("T")
        await client.reset(task_id="T")
        assert await do(client, "import time; time.sleep(6); result = 1") == 1  # OpenEnv looks for idle ones every 5 s.
        huge = await call(client, "do", code="#" * 17_000_000)
        assert huge.observation["result"]["code"] == "invalid_input"
        assert (await call(client, "submit_answer", answer="")).reward == 1
    assert [run.tool_calls for run in blank.silo.runs.list()] == [2]


ORDERS = """
import itertools, uuid

class Order(BaseModel):
    note: str

class State(BaseModel):
    orders: Table[Order]

def create_state() -> State:
    return State(orders=data.table("orders", Order))

@tool
def order(state, note: str):
    state.orders[key := NEW_ID] = Order(note=note)
    state.orders["O"].note += note
    return key

@verifier(id="V")
def grader(final, initial):
    return [check("Three", len(final.orders) == 4 and final.orders["O"].note == "abc")]
"""
# Its counter of ids is not in the world.
COUNTED = ORDERS.replace("NEW_ID", "str(next(IDS.setdefault(id(state), (state, itertools.count()))[1]))") + "IDS = {}"
RANDOM = ORDERS.replace("NEW_ID", "uuid.uuid4().hex")


@pytest.mark.parametrize(
    ("source", "code", "reason"),
    [
        (COUNTED, "while True: pass", "timeout"),
        (RANDOM, "import itertools; sum(itertools.count())", "timeout"),
        (RANDOM, "import os; os._exit(3)", "crashed"),
    ],
    ids=["loop", "loop in C", "exit"],
)
async def test_a_tool_that_hangs_or_dies_costs_only_its_episode(blank, source, code, reason):
    build(blank, source, orders={"O": {"note": ""}})
    async with serving(blank, "--save", SILO_STALL_SECONDS="8") as served:
        stuck, *others = [await served.client("T") for _ in range(9)]
        pids = [await do(one, "import os; result = os.getpid()") for one in (stuck, *others)]
        assert pids[0] in pids[1:]
        keys = [(await call(one, "order", note="a")).observation["result"] for one in others]
        hanging = asyncio.create_task(call(stuck, "do", code=f"open('begun', 'w')\n{code}"))
        await until((blank.root / "begun").exists)
        for one, key in zip(others, keys, strict=True):
            assert await do(one, f"result = state.orders['{key}'].note") == "a"
            await call(one, "order", note="b")
        assert reason == "crashed" or not hanging.done()
        last = await hanging
        assert (last.done, last.reward, last.metadata["termination_reason"]) == (True, 0, reason)
        assert not psutil.pid_exists(pids[0]) and ("exit code 3" if reason == "crashed" else "index.py") in served.log
        for one in others:
            await call(one, "order", note="c")
            assert (await call(one, "submit_answer", answer="")).reward == 1
    runs = [blank.silo.runs.get(run.run_id) for run in blank.silo.runs.list()]
    assert sorted((run.verdict, run.result.tool_calls) for run in runs) == [("fail", 1)] + [("pass", 5)] * 8
    assert not any(run.recording.faulty_steps or run.problems for run in runs)


async def test_slow_users_take_their_turns_together_and_a_failing_one_gives_no_reward(blank):
    library(blank)
    source = """
    import os, time
    def user(ctx):
        assert ctx.messages[-1].text != "Fail"
        os.makedirs(f"waiting/{ctx.messages[-1].text}")
        while len(os.listdir("waiting")) < 6:
            time.sleep(0.01)
        return ctx.messages[-1].text
    """
    async with serving(blank, "--user", blank.agent(source, "person")) as served:
        clients = [await served.client("T") for _ in range(6)]
        replies = await asyncio.gather(*(call(one, "message_user", text=str(n)) for n, one in enumerate(clients)))
        assert [reply.observation["result"] for reply in replies] == list("012345")
        last = await call(clients[0], "message_user", text="Fail")
        assert (last.done, last.reward, last.metadata["code"]) == (True, None, "user_error")


async def test_a_verifier_that_fails_or_lacks_a_judgement_gives_no_reward_and_says_so(blank, provider):
    checks = f"[check('Short', eval(text.split('#')[0])), {KIND}]"
    judged(blank, checks)
    async with serving(blank, SILO_STALL_SECONDS="4") as served:

        async def submit(answer):
            last = await call(await served.client("T"), "submit_answer", answer=answer)
            assert last.done and (last.reward is None) == ("no reward" in json.dumps(last.observation["error"]))
            return last.reward, last.metadata.get("code")

        provider.answer = fairly
        assert [await submit("True # Sorry"), await submit("False")] == [(1, None), (0, None)]
        assert served.log == ""
        assert await submit("1 / 0") == (None, "verifier_error")
        assert await submit("__import__('time').sleep(999)") == (None, "stalled")
        provider.answer = lambda body: failure(400, "No such model.")
        assert [await submit("True"), await submit("False # Sorry")] == [(None, "not_judged")] * 2
        assert "ZeroDivisionError" in served.log and served.log.count("No such model") == 2


async def test_ctrl_c_stores_open_episodes_as_interrupted_and_leaves_no_process(blank):
    build(blank)
    async with serving(blank, "--save") as served:
        idle, stuck = await served.client("T"), await served.client("T")
        await do(idle, "state['count'] = 1")
        hanging = asyncio.create_task(call(stuck, "do", code="open('begun', 'w')\nwhile True: pass"))
        await until((blank.root / "begun").exists)
        children = psutil.Process(served.process.pid).children(recursive=True)
        served.process.send_signal(signal.SIGINT)
        await asyncio.gather(hanging, asyncio.to_thread(served.process.wait, PATIENCE), return_exceptions=True)
    assert [run.termination_reason for run in blank.silo.runs.list()] == ["interrupted"] * 2
    assert not psutil.wait_procs(children, PATIENCE)[1]


async def test_a_client_that_hangs_up_during_a_call_leaves_nothing_in_the_log(blank):
    build(blank)
    async with serving(blank, "--save") as served:
        async with websockets.connect(served.url.replace("http", "ws") + "/ws", proxy=None) as socket:
            code = "import os\nopen('begun', 'w')\nwhile not os.path.exists('gone'): pass"
            step = {"type": "call_tool", "tool_name": "do", "arguments": {"code": code}}
            for kind, data in (("reset", {"task_id": "T"}), ("step", step)):
                await socket.send(json.dumps({"type": kind, "data": data}))
            await until((blank.root / "begun").exists)
        (blank.root / "gone").touch()
        await until(lambda: blank.silo.runs.get("latest").verdict)
    assert served.log == ""


async def test_a_client_that_vanishes_during_a_call_logs_nothing_and_frees_its_place(blank):
    build(blank)
    gate = blank.root / "gate"
    code = f"import os, time\nwhile not os.path.exists({str(gate)!r}): time.sleep(0.01)"
    async with serving(blank, "--save", "--max-episodes", "1") as served:
        async with websockets.connect(served.url.replace("http", "ws") + "/ws", proxy=None) as socket:
            await socket.send(json.dumps({"type": "reset", "data": {}}))
            await socket.recv()
            await socket.send(json.dumps({"type": "step", "data": {"tool_name": "do", "arguments": {"code": code}}}))
            await until(lambda: "gate" in (blank.silo.runs.get("latest").path / "trace.jsonl").read_text())
        gate.touch()
        await until(lambda: blank.silo.runs.get("latest").verdict)
        await served.client("T")
    assert not served.log


async def test_a_port_in_use_is_a_clear_error(desk):
    async with serving(desk) as served:
        refused = desk.cli("serve", "--port", served.url.rpartition(":")[2])
    assert refused.returncode == 2 and "already in use. Give another --port" in refused.stderr
