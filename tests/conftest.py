import signal

import pytest

from tests.support import Desk

# A shell starts background jobs with Ctrl+C ignored, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def desk(tmp_path):
    """The helpdesk template, as the environment "desk" of a new project."""
    return Desk(tmp_path)


@pytest.fixture
def blank(tmp_path):
    return Desk(tmp_path, template="blank")
