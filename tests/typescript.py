"""A project in the on-disk format of the TypeScript Silo."""

import json

RUN = "run_20260102030405_ab12"
TASK = {
    "id": "TASK-001",
    "title": "Lend a book",
    "instruction": "Lend the atlas to member M-7.",
    "verifierId": "VER-001",
    "difficulty": "easy",
}
CONFIG = {"maxToolCalls": 100, "timeoutMs": 120000, "agentPath": "./lender.agent.ts"}
CHECKS = [{"label": "The atlas is on loan to M-7", "passed": False, "detail": "lent to M-1", "required": True}]


def write_typescript_project(root):
    at, ending = "2026-01-02T03:04:05.000Z", {"terminationReason": "completed"}
    events = [
        {
            "type": "run_start",
            "runId": RUN,
            "environment": "library",
            "task": TASK,
            "config": CONFIG,
            "tools": ["lend"],
        },
        {"type": "tool_call", "callId": 1, "tool": "lend", "input": {"bookId": "B-1", "memberId": "M-1"}},
        {"type": "tool_result", "callId": 1, "tool": "lend", "output": {"ok": True}, "isError": False, "durationMs": 1},
        {"type": "agent_output", "output": "Lent."},
        {"type": "run_end", **ending, "error": None, "toolCalls": 1, "toolErrors": 0, "durationMs": 2},
        {"type": "verifier_result", "verifierId": "VER-001", "passed": False, "reward": 0, "checks": CHECKS},
    ]
    files = {
        "environments/library/silo.environment.json": {"name": "library", "entrypoint": "./index.ts", "tools": []},
        "environments/library/data/books.json": [{"id": "B-1", "title": "World atlas", "lentTo": None}],
        "environments/library/tasks/TASK-001.json": TASK,
        f"runs/{RUN}/run.json": {
            "runId": RUN,
            "environment": "library",
            "taskId": "TASK-001",
            "task": TASK,
            "verifierId": "VER-001",
            "verifierName": "Lent",
            "config": CONFIG,
            "startedAt": at,
            "finishedAt": at,
            "durationMs": 2,
            **ending,
            "toolCallCount": 1,
        },
        f"runs/{RUN}/result.json": {
            "passed": False,
            "reward": 0,
            "requiredPassed": 0,
            "requiredTotal": 1,
            "checksPassed": 0,
            "failedRequired": [CHECKS[0]["label"]],
            "checksFailed": 1,
            "toolCalls": 1,
            "toolErrors": 0,
            **ending,
            "agentOutput": "Lent.",
            "error": None,
            "checks": CHECKS,
        },
        f"runs/{RUN}/state-diff.json": {
            "scalars": [{"field": "loans", "from": 0, "to": 1}],
            "collections": {"books": {"added": [], "removed": [], "changed": ["B-1"]}},
        },
    }
    texts = {name: json.dumps(value) for name, value in files.items()}
    texts["environments/library/index.ts"] = "export {};\n"
    lines = (json.dumps({"seq": seq, "at": at, **event}) + "\n" for seq, event in enumerate(events, 1))
    texts[f"runs/{RUN}/trace.jsonl"] = "".join(lines)
    for name, text in texts.items():
        (file := root / ".silo" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
