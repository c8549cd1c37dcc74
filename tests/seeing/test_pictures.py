import re
from itertools import combinations
from xml.etree import ElementTree

import networkx as nx
import pytest

from chopchop import ChopChopError, Constraint, Grammar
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


def test_saving(tmp_path):
    drawn = picture(only_odds, "1")
    drawn.save(tmp_path / "space.dot")
    assert (tmp_path / "space.dot").read_text().startswith("digraph")
    with pytest.raises(ChopChopError, match=r"End it in \.svg or \.dot"):
        drawn.save(tmp_path / "space.png")
    with pytest.raises(ChopChopError, match="cannot write"):
        drawn.save(tmp_path / "missing" / "space.svg")
