import json
import subprocess
import sys

import pytest

from silo_core.project.judgements import Claim, Judgement, Judgements


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "silo.environment.json").write_text('{"judge": {"model": "openai:j"}}')
    return tmp_path


def line(text, passed=True, model="openai:j"):
    return json.dumps({"model": model, "claim": "c", "text": text, "passed": passed}, ensure_ascii=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_bad_lines_are_reported_and_lose_nothing_else(folder, encoding, newline):
    lines = [line("é\u2028"), "", "[1]", line("b", "yes"), line("c"), line("c", False), line("d", model="openai:k")]
    file, stored = folder / "judgements.jsonl", Judgements(folder)
    file.write_bytes(newline.join([*lines, line("torn")[:20]]).encode(encoding))
    assert stored.find(Claim("c", "new")) is None
    Judgements(folder).add(Judgement("openai:j", "c", "new", False, "Why."))
    found = [stored.find(Claim("c", text)) for text in ("é\u2028", "b", "c", "d", "new")]
    assert [one and one.passed for one in found] == [True, None, True, None, False]
    assert [problem.line for problem in stored.problems()] == [3, 4, 6, 8]


def test_a_reader_follows_additions_edits_and_deletion(folder):
    file, stored = folder / "judgements.jsonl", Judgements(folder)
    file.write_text(line("a") + "\n")
    assert stored.find(Claim("c", "a")).passed
    file.write_bytes(file.read_bytes() + b'{"text": "\xc3\n')
    assert stored.find(Claim("c", "a")).passed and [problem.line for problem in stored.problems()] == [2]
    file.write_text(line("a", False) + "\n")
    assert not stored.find(Claim("c", "a")).passed and not stored.problems()
    file.unlink()
    assert stored.find(Claim("c", "a")) is None


def test_several_hosts_add_at_once(folder):
    code = """
import sys, pathlib
from silo_core.project.judgements import Judgement, Judgements
for n in range(30):
    Judgements(pathlib.Path(sys.argv[1])).add(Judgement("openai:j", sys.argv[2], str(n) * 50_000, True))
"""
    hosts = [subprocess.Popen([sys.executable, "-c", code, folder, name]) for name in "abc"]
    assert [host.wait() for host in hosts] == [0, 0, 0]
    stored = Judgements(folder)
    assert all(stored.find(Claim(name, str(n) * 50_000)) for name in "abc" for n in range(30))
    assert not stored.problems()
