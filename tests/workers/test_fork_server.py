from contextlib import closing

from silo_core.workers import fork_server
from silo_core.workers.jobs import ListTools
from silo_core.workers.worker import Worker
from tests.support import wait_for


def test_a_seeded_server_ends_once_unused_but_never_under_a_worker(desk, monkeypatch):
    monkeypatch.setattr(fork_server, "SPARE_SECONDS", 0.5)
    usual, busy = fork_server.shared_fork_server(), fork_server.shared_fork_server(1)
    with closing(Worker(busy, desk.path)) as worker:
        unused = fork_server.shared_fork_server(2)
        wait_for(lambda: not unused.alive)
        assert len(worker.run(ListTools(), "Listing")) == 3
    wait_for(lambda: not busy.alive)
    assert usual.alive

    with closing(Worker(fork_server.shared_fork_server(1), desk.path)) as worker:
        assert len(worker.run(ListTools(), "Listing")) == 3
