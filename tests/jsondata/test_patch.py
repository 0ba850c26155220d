"""Applying recorded changes to a JSON value."""

import pytest

from silo_core.jsondata.patch import Change, apply


@pytest.mark.parametrize("change", [Change("replace", "/row/gone", 2, 1), Change("add", "/list/2", 1)])
def test_a_change_that_does_not_fit_is_refused(change):
    with pytest.raises(LookupError):
        apply({"row": {}, "list": [0]}, [change])
