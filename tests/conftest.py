import pytest

from tests.support import Desk


@pytest.fixture
def desk(tmp_path):
    """The helpdesk template, as the environment "desk" of a new project."""
    return Desk(tmp_path)


@pytest.fixture
def blank(tmp_path):
    return Desk(tmp_path, template="blank")
