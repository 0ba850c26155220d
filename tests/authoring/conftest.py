import pytest

from silo_core import SiloError


@pytest.fixture
def refused(tmp_path):
    """Call something that must raise the code given and change no file. Gives the message."""

    def files():
        return {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")}

    def call(code, action, *args, **options):
        before = files()
        with pytest.raises(SiloError) as caught:
            action(*args, **options)
        assert caught.value.code == code, caught.value
        assert files() == before
        return caught.value.message

    return call
