"""Fetching missing judgements in the background."""

from collections.abc import Sequence
from functools import partial

from silo_core.errors import Problem, SiloError
from silo_core.live.background import BackgroundTask, Inbox, LatestOnlyThread, Topic
from silo_core.live.environment import LiveEnvironment
from silo_core.live.open_attempt import OpenAttempt
from silo_core.project.judgements import read_judge
from silo_core.project.scripts import Script
from silo_core.store.replays import script_of
from silo_core.text import count
from silo_core.workers.pool import Pool


class LiveJudging:
    """Does what `silo judge` does. The grades follow by themselves, since the session watches `judgements.jsonl`."""

    def __init__(self, inbox: Inbox) -> None:
        self.thread = LatestOnlyThread(inbox)
        self.progress = (0, 0)
        """How many judgements have been asked for, and how many are wanted."""
        self._inbox = inbox

    @property
    def running(self) -> bool:
        return self.thread.busy

    def start(self, environment: LiveEnvironment, shown: OpenAttempt | None) -> None:
        """Judge the environment's runs and cases, and the attempt on screen, which may be neither."""
        if self.running:
            raise SiloError("busy", "Judgements are being fetched. Wait for them, or stop them.")
        read_judge(environment.path)  # Raises if there is none.
        also = []
        if (
            shown
            and shown.environment == environment.name
            and shown.grade
            and shown.grade.unjudged
            and not shown.running
        ):
            also = [(shown.task.id, script_of(shown.recording))]
        self.progress = (0, 0)
        self.thread.start(partial(self._fetch, environment, also))

    def stop(self) -> None:
        self.thread.cancel()

    def _fetch(self, environment: LiveEnvironment, also: Sequence[tuple[str, Script]], work: BackgroundTask) -> None:
        from silo_core.runner.judging import fetch_judgements

        def on_progress(done: int, total: int) -> None:
            work.post(Topic.NOTHING, partial(self._take_progress, done, total))

        with Pool(environment.path) as pool:  # Its own, because a save closes the environment's.
            report = fetch_judgements(pool.until(work.cancel), (), on_progress, also)
        fetched = f"Fetched {count(report.fetched, 'judgement')}"
        if report.missing:
            causes = (one for one in report.problems if one.code.startswith("judge_"))
            notice = Problem("not_judged", f"{fetched}; {report.missing:,} still missing. {next(causes, '')}")
        else:
            notice = Problem("judged", f"{fetched}." if report.fetched else "No judgement is missing.", level="info")
        if not report.interrupted:
            self._inbox.tell(notice)

    def _take_progress(self, done: int, total: int) -> None:
        self.progress = done, total
