"""Every public function, class and method describes its arguments and has an example, and the examples run."""

import doctest
import inspect
import re
import shutil
from functools import cached_property

import docstring_parser
import pytest

import silo_core
from silo_core import CamelModel, Silo, Table
from tests.public_api import QUICK_MYPY_INI, is_called_by_users, is_method, parameters, public_members, public_objects

OBJECTS = public_objects()
MEMBERS = {
    f"{name}.{key}": (cls, key, member)
    for name, cls in OBJECTS.items()
    if inspect.isclass(cls)
    for key, member in public_members(name, cls).items()
    if is_method(member) or isinstance(member, property | cached_property)
    if not (cls is Table and hasattr(dict, key))  # These behave as they do in a dict.
}


def docstring(thing):
    return inspect.cleandoc(thing.__doc__ or "")


def example_code(thing):
    return "".join(example.source for example in doctest.DocTestParser().get_examples(docstring(thing)))


def undescribed(thing):
    parsed = docstring_parser.parse(docstring(thing), docstring_parser.DocstringStyle.GOOGLE)
    described = {param.arg_name.lstrip("*") for param in parsed.params if param.description}
    return [one.name for one in parameters(thing) if one.name not in described]


EVERYTHING = OBJECTS | {name: member for name, (_, _, member) in MEMBERS.items()}
WITH_EXAMPLES = {name: thing for name, thing in EVERYTHING.items() if example_code(thing)}


def test_everything_public_has_a_docstring():
    assert [name for name, thing in EVERYTHING.items() if not docstring(thing)] == []


def test_every_argument_is_described():
    called = {name: thing for name, thing in OBJECTS.items() if is_called_by_users(name) and thing is not CamelModel}
    called |= {name: member for name, (_, _, member) in MEMBERS.items() if is_method(member)}
    assert {name: missing for name, thing in called.items() if (missing := undescribed(thing))} == {}


def test_everything_public_has_an_example():
    """A method may rely on its class's example, if that calls it."""
    lacking = [name for name in OBJECTS if name not in WITH_EXAMPLES]
    for name, (cls, key, member) in MEMBERS.items():
        if is_method(member) and name not in WITH_EXAMPLES and not re.search(rf"\.{key}\(", example_code(cls)):
            lacking.append(name)
    assert lacking == []


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The project that the docstring of `silo_core` describes."""
    root = tmp_path_factory.mktemp("examples")
    Silo.open(root).environments.create("desk", template="helpdesk").run("TASK-001", agent="triage")
    (root / ".silo/mypy.ini").write_text(QUICK_MYPY_INI)
    return root


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_example_runs(name, project, tmp_path, monkeypatch):
    shutil.copytree(project, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    silo = Silo.open(tmp_path)
    names = {export: getattr(silo_core, export) for export in silo_core.__all__}
    names |= {"__name__": "__main__", "silo": silo, "env": silo.environments.open(), "run": silo.runs.get("latest")}
    example = doctest.DocTestParser().get_doctest(docstring(WITH_EXAMPLES[name]), names, name, None, 0)
    report = []
    assert not doctest.DocTestRunner(verbose=False).run(example, out=report.append).failed, "".join(report)
