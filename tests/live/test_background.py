"""The order of background tasks."""

import threading

import pytest

from silo_core.live.background import BackgroundTask, Inbox, LatestOnlyThread, Topic
from silo_core.workers.worker import Cancelled
from tests.support import PATIENCE


def test_a_waiting_task_goes_on_once_the_results_before_it_are_applied():
    inbox, order = Inbox(), []
    first, second = LatestOnlyThread(inbox), LatestOnlyThread(inbox)
    first.start(lambda work: work.post(Topic.GRADE, lambda: order.append("first")))
    second.start(lambda work: (work.wait_for([first], PATIENCE), order.append("second")))
    first.join()
    inbox.drain()
    second.join()
    assert order == ["first", "second"]


def test_a_stuck_task_holds_up_another_only_until_the_limit():
    inbox, release = Inbox(), threading.Event()
    stuck = LatestOnlyThread(inbox)
    stuck.start(lambda work: release.wait(PATIENCE))
    BackgroundTask(inbox).wait_for([stuck], 0.01)
    inbox.drain()
    assert stuck.busy
    release.set()


def test_a_cancelled_task_does_not_go_on_after_waiting():
    work = BackgroundTask(Inbox())
    work.cancel.set()
    with pytest.raises(Cancelled):
        work.wait_for([], PATIENCE)
