"""Sphinx's settings for the manual. `bash docs/build.sh` builds it."""

import inspect
import pkgutil
from importlib import import_module
from pathlib import Path

from docutils import nodes
from sphinx.addnodes import pending_xref

import akalls
from akalls.base import ActiveClassifier, ProposingClassifier

project, release = "akalls", akalls.__version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
exclude_patterns = ["_build"]
templates_path = ["_templates"]
html_theme, html_title, html_show_copyright = "furo", f"akalls {release}", False
html_static_path, html_css_files = ["_static"], ["manual.css"]
myst_heading_anchors = 3
smartquotes = False  # they would turn --option into a dash

default_role = "py:obj"  # `name` in a docstring is code, and a link if it is documented
toc_object_entries_show_parents = "hide"
autodoc_typehints = "none"  # the docstrings give the types in words
numpydoc_show_class_members = False

# What only the author of a learner calls or writes is shown on the base classes alone.
HOOKS = set(vars(ActiveClassifier)) | set(vars(ProposingClassifier))
HOOKS -= {"fit", "predict", "predict_proba", "guess_accuracy_", "uses_guesses"}


def public_names():
    """Each public class or function -> the module that it is listed under."""
    names = [module.name for module in pkgutil.iter_modules(akalls.__path__) if module.name[0] != "_"]
    homes = {}
    for module in [akalls, *(import_module(f"akalls.{name}") for name in names)]:
        for name in module.__all__:
            value = getattr(module, name)
            if not (inspect.isclass(value) or inspect.isfunction(value)):
                continue
            # Of several modules that export it, the top level wins, and then the one that defines it.
            is_defined_here = value.__module__.startswith(module.__name__)
            if name not in homes or (is_defined_here and name not in akalls.__all__):
                homes[name] = module.__name__
    return homes


def shown_members(module, name):
    """The methods and properties on a name's page. Fields are left to its docstring."""
    cls = getattr(import_module(module), name)
    if not inspect.isclass(cls):
        return []
    members = set()
    for base in cls.__mro__:
        if base.__module__.startswith("akalls"):
            members |= vars(base).keys() - inspect.get_annotations(base).keys()
    if issubclass(cls, ActiveClassifier) and module != "akalls.base":
        members -= HOOKS
    # scikit-learn adds set_fit_request and the like.
    return sorted(member for member in members if member[0] != "_" and not member.endswith("_request"))


HOMES = public_names()
autosummary_context = {"members_of": {name: shown_members(module, name) for name, module in HOMES.items()}}


def write_reference_index():
    """A table of each module's names, from which autosummary makes a page for each."""
    lines = ["API reference", "=============", ""]
    for module in dict.fromkeys(HOMES.values()):
        summary = inspect.getdoc(import_module(module)).splitlines()[0]
        lines += [module, "-" * len(module), "", f".. module:: {module}", "", summary, ""]
        lines += [".. autosummary::", "   :toctree:", "   :signatures: none", ""]
        lines += [f"   {name}" for name, home in HOMES.items() if home == module] + [""]
    folder = Path(__file__).parent / "reference"
    folder.mkdir(exist_ok=True)
    (folder / "index.rst").write_text("\n".join(lines), "utf-8")


def link_public_names(app, doctree):
    """The pages are plain Markdown, so their links to the reference are added here."""
    linked = HOMES if app.env.docname == "api" else HOMES.keys() & akalls.__all__
    for code in list(doctree.findall(nodes.literal)):
        if (name := code.astext()) in linked and isinstance(code.parent, nodes.paragraph):
            target = f"{HOMES[name]}.{name}"
            code.replace_self(
                pending_xref("", code.deepcopy(), refdomain="py", reftype="obj", reftarget=target)
            )


def setup(app):
    write_reference_index()
    app.connect("doctree-read", link_public_names)
