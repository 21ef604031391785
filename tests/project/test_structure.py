"""Includes run one way, and a type name has one meaning."""
import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePath

from harness import SOURCE

ROOT = SOURCE / "src"
TEXTS = {path.relative_to(ROOT): path.read_text() for path in sorted(ROOT.rglob("*.[ch]"))}


def circle(part_of, texts=TEXTS):
    """Parts that include each other in a circle, or None. A file whose part is None is left out."""
    graph = defaultdict(set)
    for path, text in texts.items():
        for included in map(PurePath, re.findall(r'^#include "(.+)"', text, re.MULTILINE)):
            user, used = part_of(path), part_of(included)
            if included in texts and user and used and user != used:
                graph[user].add(used)
    assert graph
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return " -> ".join(reversed(error.args[1]))
    return None


def top_folder(path):
    return path.parts[0]


def report_folder(path):
    return str(path.parent) if top_folder(path) == "report" else None


def view_module(path):
    return str(path.with_suffix("")) if top_folder(path) in ("query", "report") else None


def test_a_circle_is_found():
    texts = {PurePath("query/a.c"): '#include "query/b.h"', PurePath("query/a.h"): "",
             PurePath("query/b.c"): '#include "query/a.h"', PurePath("query/b.h"): ""}
    assert set(circle(view_module, texts).split(" -> ")) == {"query/a", "query/b"}


def test_folders_do_not_include_each_other_in_a_circle():
    assert circle(top_folder) is None


def test_nor_do_the_folders_of_report():
    assert circle(report_folder) is None


def test_nor_do_the_files_of_query_and_report():
    assert circle(view_module) is None


def test_no_type_name_is_defined_twice():
    definitions = defaultdict(list)
    for path, text in TEXTS.items():
        for name in re.findall(r"\b(?:struct|enum|union) (mw_\w+) \{", text):
            definitions[name].append(str(path))
    assert "mw_snapshot" in definitions
    assert {name: paths for name, paths in definitions.items() if len(paths) > 1} == {}
