import re
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import pytest

from chopchop import EMPTY, ChopChopError, Constraint, Grammar
from chopchop.seeing import picture
from examples.exact_folds import hundred
from examples.odds import only_odds
from examples.quill import quill

SVG = "{http://www.w3.org/2000/svg}"


def labels(graph, pruned):
    return {node["label"] for node in graph.nodes.values() if node["pruned"] == pruned}


def test_a_picture_has_the_cycle_and_marks_what_was_pruned():
    graph = picture(only_odds, "1 + 2").graph
    assert nx.find_cycle(graph)
    assert {"'1'", "INT\n'21' '201' '221' …"} <= labels(graph, pruned=False)
    [refused] = [node for node in graph.nodes.values() if node["label"] == "INT\n'2'"]
    assert refused["pruned"] and "every number must be odd" in refused["note"]


def test_a_constructor_that_a_pruner_refuses_is_drawn_with_the_reason():
    graph = picture(quill, "fun f(x: Int): Bool = ").graph
    refused = [n for n in graph.nodes.values() if n["label"] == "Arithmetic" and n["pruned"]]
    assert "expected a value of type Bool" in refused[0]["note"]


@pytest.mark.parametrize("prefix", ["", "[", "[50, 4", "[50, 50]", "[50, 51", "[1]", "?"])
def test_the_root_is_grey_exactly_if_the_prefix_is_refused(prefix):
    assert picture(hundred, prefix).graph.nodes[0]["pruned"] != hundred.realizable(prefix)


@pytest.mark.parametrize("most", [1, 7, 60])
def test_a_large_space_is_cut_short_and_no_boxes_overlap(most):
    drawn = picture(quill, "record P { x: Int } fun f(p: P): Int = p.x + ", max_nodes=most)
    assert len(drawn.graph) <= most and "more" in dict(drawn.graph.nodes(data="kind")).values()
    svg = ElementTree.fromstring(drawn._repr_svg_())
    boxes = [
        [float(rect.get(name)) for name in ("x", "y", "width", "height")]
        for rect in svg.findall(f"{SVG}g/{SVG}rect")
    ]
    assert len(boxes) == len(drawn.graph)
    assert all(x >= 0 and x + width <= float(svg.get("width")) for x, _, width, _ in boxes)
    for (x, y, width, _), (other_x, other_y, other_width, _) in combinations(boxes, 2):
        assert y != other_y or x + width <= other_x or other_x + other_width <= x


def test_text_stays_text_in_both_formats():
    constraint = Constraint(Grammar('start: ANY ";" ANY\nANY: /[^;]+/'))
    drawn = picture(constraint, '</text><script>"\\N\0;')
    svg = ElementTree.fromstring(drawn.svg())
    assert not svg.findall(f".//{SVG}script")
    assert any("</text><script>" in text.text for text in svg.iter(f"{SVG}text"))
    bare = re.sub(r'"(?:[^"\\]|\\.)*"', "S", drawn.dot())
    assert "script" not in bare and bare.count("->") == drawn.graph.number_of_edges()


def path_of(graph):
    [refused] = [number for number, kind in graph.nodes(data="kind") if kind == "refused"]
    return [graph.nodes[number]["label"] for number in nx.shortest_path(graph, 0, refused)]


def test_a_refused_prefix_shows_the_lexeme_its_path_the_arguments_and_the_reason():
    drawn = picture(quill, "fun f(count: Int): Int = 1 + cost * 2;")
    *path, refused = path_of(drawn.graph)
    assert refused == "'cost'\nline 1, column 32\ncost is not declared"
    headings = [label.split("\n")[0] for label in path]
    assert headings == ["Start", "Cons", "Fun", "Arithmetic", "Variable", "NAME"]
    assert "rule typed" in path[-2] and "want = Int" in path[-2] and "'count'" in path[-2]
    assert "Number('1')" in labels(drawn.graph, pruned=False)
    shown = [text.text for text in ElementTree.fromstring(drawn.svg()).iter(f"{SVG}text")]
    assert {"'cost'", "cost is not declared", "  want = Int"} <= set(shown)


@pytest.mark.parametrize(
    ("constraint", "prefix", "lexeme", "above"),
    [
        (only_odds, "1 + 2 + 3", "2", "INT"),
        (hundred, "[50, 51", "51", "INT"),
        (quill, "choice L { R, G } fun w(l: L): Int = match l { R => 30 }", "}", "Nil"),
        (quill, "fun f(é", "é", None),
        (Constraint(only_odds.grammar, lambda space: EMPTY), "", None, None),
    ],
)
def test_each_kind_of_refusal_is_drawn(constraint, prefix, lexeme, above):
    *path, refused = path_of(picture(constraint, prefix).graph)
    assert refused.startswith(repr(lexeme) if lexeme else "the empty text")
    assert refused.endswith(constraint.explain(prefix).reason)
    assert above is None or path[-1].startswith(above)


@pytest.mark.parametrize("most", [1, 2, 9])
def test_a_long_path_keeps_its_inner_end(most):
    graph = picture(hundred, "[" + "1," * 50 + "77", max_nodes=most).graph
    assert len(graph) <= most and path_of(graph)[-1].startswith("'77'")


def test_saving(tmp_path):
    drawn = picture(only_odds, "1")
    drawn.save(tmp_path / "space.dot")
    assert (tmp_path / "space.dot").read_text().startswith("digraph")
    with pytest.raises(ChopChopError, match=r"End it in \.svg or \.dot"):
        drawn.save(tmp_path / "space.png")
    with pytest.raises(ChopChopError, match="cannot write"):
        drawn.save(tmp_path / "missing" / "space.svg")


@pytest.mark.parametrize(
    ("name", "constraint", "prefix"),
    [("space", only_odds, "1 + 2"), ("refusal", quill, "fun f(count: Int): Int = 1 + cost")],
)
def test_the_pictures_in_the_docs_are_what_is_drawn(name, constraint, prefix):
    stored = Path(__file__).parents[2] / "docs" / f"{name}.svg"
    assert picture(constraint, prefix).svg() == stored.read_text(encoding="utf-8")
