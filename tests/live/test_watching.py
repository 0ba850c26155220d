"""Polling, which is used where the system's events cannot be."""

import os
import threading
import time
from types import SimpleNamespace

import pytest

from silo_core.live.watching import file_stamp, watch_folder
from tests.support import wait_for


@pytest.mark.slow
@pytest.mark.parametrize("recursive", [True, False], ids=["environments", "runs"])
def test_polling_sees_every_save_of_the_same_size_and_time(tmp_path, monkeypatch, recursive):
    monkeypatch.setenv("WATCHFILES_FORCE_POLLING", "1")
    folder = tmp_path / "watched"
    changes = watch_folder(folder, threading.Event(), recursive=recursive)
    assert next(changes) is None
    (child := folder / "child").mkdir(parents=True)
    assert wait_for(lambda: next(changes)) == {str(child)}
    for text in ("one", "two", "six"):
        (child / "file").write_text(text) if recursive else (child / text).touch()
        for path in (child, *child.iterdir()):
            os.utime(path, (1, 1))
        assert str(child / "file" if recursive else child) in wait_for(lambda: next(changes))


def test_a_stamp_in_whole_seconds_changes_again_when_no_save_can_hide_behind_it(monkeypatch):
    stat = SimpleNamespace(st_ctime=100.0, st_ctime_ns=100 * 10**9, st_size=1, st_ino=1)
    stamps = []
    for now in (100.5, 103, 500):
        with monkeypatch.context() as patch:
            patch.setattr(os, "stat", lambda _: stat)
            patch.setattr(time, "time", lambda now=now: now)
            stamps.append(file_stamp("file"))
    assert stamps[0] != stamps[1] == stamps[2]
