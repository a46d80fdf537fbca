"""Every public docstring lists its parameters and has an example, as the API reference is made of them."""

import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path
from typing import Protocol

import pytest

import akalls

MODULES = [akalls] + [
    import_module(f"akalls.{module.name}")
    for module in pkgutil.iter_modules(akalls.__path__)
    if not module.name.startswith("_")
]
# A name that several modules export is checked once.
PUBLIC = {
    value: f"{module.__name__}.{name}"
    for module in MODULES
    for name in module.__all__
    if inspect.isclass(value := getattr(module, name)) or inspect.isfunction(value)
}


def entries(docstring, title):
    """The names that a NumPy-style section lists."""
    section = re.search(rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", docstring, re.DOTALL | re.MULTILINE)
    heads = re.findall(r"^(\S.*?)(?: : .*)?$", section[1], re.MULTILINE) if section else []
    return {name.strip("\\* ") for head in heads for name in head.split(",")}


def parameters(value):
    """The names in a signature. A protocol, an exception or a kind of dict has none of its own."""
    if inspect.isclass(value) and (Protocol in value.__bases__ or issubclass(value, Exception | dict)):
        return {}
    found = inspect.signature(value).parameters.items()
    return {name: each for name, each in found if name != "self" and not name.startswith("_")}


def members(cls):
    """Its public methods and properties, with the inherited ones, but for those of other libraries."""
    for name in dir(cls):
        member = inspect.getattr_static(cls, name)
        function = getattr(member, "fget", None) or getattr(member, "func", None) or member
        function = getattr(function, "__func__", function)
        is_ours = inspect.isfunction(function) and function.__module__.startswith("akalls")
        if is_ours and not name.startswith("_"):
            yield name, getattr(cls, name)


def faults(name, value):
    docstring = inspect.getdoc(value)
    if not docstring:
        yield f"{name} has no docstring"
    elif callable(value):
        taken, listed = parameters(value), entries(docstring, "Parameters")
        named = {name for name, each in taken.items() if each.kind != each.VAR_KEYWORD}
        # The fields of a result are listed as attributes.
        if missing := named - listed - entries(docstring, "Attributes"):
            yield f"{name} does not list {', '.join(sorted(missing))}"
        if len(named) == len(taken) and (unknown := listed - named):
            yield f"{name} lists {', '.join(sorted(unknown))}, which it does not take"


@pytest.mark.parametrize("value", PUBLIC, ids=PUBLIC.get)
def test_a_public_docstring_lists_its_parameters_and_has_an_example(value):
    found = list(faults(value.__name__, value))
    if ">>>" not in (value.__doc__ or ""):
        found.append(f"{value.__name__} has no example")
    if inspect.isclass(value):  # a method may lean on its class's example
        for name, member in members(value):
            found += faults(f"{value.__name__}.{name}", member)
    assert not found, "\n".join(found)


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_the_api_page_lists_every_public_name(module):
    page = (Path(__file__).parent.parent / "docs" / "api.md").read_text("utf-8")
    assert set(module.__all__) <= set(re.findall(r"`(?:akalls\.)?(\w+)`", page))
