"""Mistakes in the arguments of the Python API."""

import pytest

from silo_core import ModelOptions, SiloError
from tests.building import build


def test_mistyped_input_is_a_silo_error(blank):
    env = build(blank)
    with pytest.raises(SiloError, match="There is no agent"):
        env.run("T", "~no-such-user/agent.py")
    with pytest.raises(SiloError, match="base URL cannot be read"):
        env.run("T", "openai:model", model=ModelOptions(base_url="http://["))
    with pytest.raises(SiloError, match="Did you mean openai"):
        blank.silo.runs.export(format="opnai")
