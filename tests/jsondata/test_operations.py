import copy

import jsonpatch
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from silo_core.jsondata.operations import PatchError, apply_operations

WORLD = {"a": {"a": [2, {"b": 3}], "x/y": None}, "b": [[], "text"]}
PATHS = ["/a", "/a/a", "/a/a/0", "/a/a/1", "/a/a/1/b", "/a/x~1y", "/b", "/b/0", "/b/0/0", "/b/2", "/c", "/c/d"]
OPERATIONS = st.fixed_dictionaries(
    {
        "op": st.sampled_from(["add", "remove", "replace", "copy", "test"]),
        "path": st.sampled_from(PATHS),
        "from": st.sampled_from(PATHS),
        "value": st.sampled_from([2, None, [], {"b": 3}]),
    }
)


@pytest.mark.slow
@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(OPERATIONS, max_size=3))
def test_it_agrees_with_the_jsonpatch_library_and_alters_nothing(operations):
    world = copy.deepcopy(WORLD)
    try:
        expected = jsonpatch.apply_patch(WORLD, copy.deepcopy(operations))
    except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, TypeError):
        with pytest.raises(PatchError):
            apply_operations(world, operations)
    else:
        assert apply_operations(world, operations) == expected
    assert world == WORLD


def test_move_and_append():
    moved = apply_operations(WORLD, [{"op": "move", "from": "/a/a/0", "path": "/b/-"}])
    assert moved == {"a": {"a": [{"b": 3}], "x/y": None}, "b": [[], "text", 2]}


@pytest.mark.parametrize(
    ("operation", "words"),
    [
        ("add", 'whose "op"'),
        ({"op": ["add"], "path": "/a"}, 'whose "op"'),
        ({"op": "add", "path": "/a"}, 'needs a "value"'),
        ({"op": "remove", "path": "a"}, "not a JSON Pointer"),
        ({"op": "remove", "path": "/a~2"}, "not a JSON Pointer"),
        ({"op": "remove", "path": ""}, "cannot be removed"),
        ({"op": "remove", "path": "/b/-1"}, "There is no /b/-1"),
        ({"op": "remove", "path": "/b/01"}, "length of 2"),
        ({"op": "replace", "path": "/a/x~1z", "value": 1}, "Did you mean x/y?"),
        ({"op": "add", "path": "/b/3", "value": 1}, "Nothing can be added"),
        ({"op": "move", "from": "/a", "path": "/a/z"}, "into itself"),
        ({"op": "test", "path": "/b/1", "value": "other"}, 'but it is "text"'),
    ],
)
def test_a_bad_operation_is_explained(operation, words):
    with pytest.raises(PatchError) as caught:
        apply_operations(WORLD, [{"op": "test", "path": "/a/a/0", "value": 2.0}, operation])
    assert words in str(caught.value) and caught.value.index == 1
