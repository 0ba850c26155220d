"""What is kept of today's grade of a run: enough to find it, count it and name its cause, without its checks."""

import os

from msgspec import Struct, msgpack

from silo_core.errors import Problem
from silo_core.project.task_index import settled_stamp
from silo_core.scoring.grade import NOT_JUDGED, Verdict
from silo_core.store import formats
from silo_core.store.writes import Mistake

StampedFiles = tuple[tuple[str, str], ...]


class CurrentGrade(Struct, frozen=True, array_like=True, gc=False):
    """A run's grade from today's verifier, or why it has none."""

    verdict: Verdict | None = None
    """None if the run cannot be re-graded."""
    reward: float = 0.0
    problem: Problem | None = None
    """Why the verdict is "error" or None."""
    failed_checks: tuple[str, ...] = ()
    first_failure: str = ""
    """The label of the first required check that fails."""
    mistake: Mistake | None = None
    """What the failed checks' differences show, if they have any."""
    step: int | None = None
    """The step to blame, if the failed checks show one."""
    steps: int = 0
    writes: bytes = b""
    """From `pack_writes`. Empty if no comparison with another attempt will need them."""
    uses_judge: bool = False
    lacks_judgement: bool = False
    files: StampedFiles = ()
    """Each file that it depends on beyond the environment's code and data, with its `file_stamp`."""
    mistake_explains: bool = True
    """False if the mistake comes from a later check than the first that fails."""
    blamed_tool: str = ""
    """The tool that was called at `step`."""
    refused_last: str = ""
    """The tool of the last call, if that call returned an error."""
    answer_refusals: int = 0
    """How often the answer was refused, if the run ended with none that fits."""
    last_refusal: str = ""

    @property
    def is_failure(self) -> bool:
        """True if the run fails, or its verifier does."""
        return self.verdict in ("fail", "error") and not self.not_judged

    @property
    def missing_call(self) -> str:
        """The tool of a write that the expected world needs and the run lacks, if that is its mistake."""
        return self.mistake.tool if self.mistake and self.mistake.kind == "missing" else ""

    @property
    def not_judged(self) -> bool:
        """True if the verdict is "error" only because a judgement is missing."""
        return self.problem is not None and self.problem.code == NOT_JUDGED


pack_grade = msgpack.Encoder().encode
unpack_grade = msgpack.Decoder(CurrentGrade).decode


def file_stamp(file: str) -> str:
    """Return a string that any edit of the file changes, or "" if it is missing.

    The stamp of a file that was edited a moment ago matches no other, since a second edit might not show.
    """
    if stamp := settled_stamp(file):
        return " ".join(map(str, stamp))
    return os.urandom(8).hex() if os.path.exists(file) else ""


def stat_run(folder: str) -> tuple[os.stat_result, os.stat_result]:
    """Return the status of the files that a grade is made from: the trace and the initial world."""
    return os.stat(f"{folder}/{formats.TRACE}"), os.stat(f"{folder}/{formats.INITIAL_STATE}")


def run_stamp(trace: os.stat_result, world: os.stat_result) -> int:
    """Return a number that any edit of the two files changes."""
    # The world's ctime is no use: it changes whenever another run links to the file.
    return hash((trace.st_ctime_ns, trace.st_size, world.st_mtime_ns, world.st_size))
