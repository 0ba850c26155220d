import os

RUN = ("run", "--task", "TASK-001", "--agent", "triage")


def test_the_log_holds_each_job_and_each_worker(desk):
    (folder := desk.root / "elsewhere").mkdir()
    done = desk.cli(*RUN, cwd=folder, env=os.environ | {"SILO_LOG": "silo.log"})
    assert done.returncode == 0, done.stderr
    log = (folder / "silo.log").read_text()
    assert "Started worker" in log and f"Rollout in {desk.path}" in log and "ERROR" not in log


def test_a_failed_job_is_logged_without_api_keys(desk):
    desk.write("state.py", "import os\nraise RuntimeError(os.environ['OPENAI_API_KEY'])")
    desk.cli(*RUN, env=os.environ | {"SILO_LOG": "silo.log", "OPENAI_API_KEY": "sk-not-for-the-log"})
    log = (desk.root / "silo.log").read_text()
    assert "Load failed" in log and "[API key]" in log and "sk-not-for-the-log" not in log


def test_the_fork_servers_own_failure_reaches_the_log(desk):
    (desk.root / "pydantic.py").write_text("raise RuntimeError('a broken install')")
    done = desk.cli(*RUN, env=os.environ | {"SILO_LOG": "silo.log", "PYTHONPATH": str(desk.root)})
    assert "SILO_LOG" in done.stderr
    assert "RuntimeError: a broken install" in (desk.root / "silo.log").read_text()


def test_a_log_that_cannot_be_written_is_refused(desk):
    done = desk.cli(*RUN, env=os.environ | {"SILO_LOG": "missing/silo.log"})
    assert done.returncode == 2 and "SILO_LOG names" in done.stderr and "Traceback" not in done.stderr
