"""The diagram's geometry, on small procedures and on random ones of up to 100 steps."""

import random
from itertools import combinations, pairwise

import pytest
import yaml

from agents_app.engine.procedures.schema import Procedure
from agents_app.procedures.diagram import Diagram
from agents_app.procedures.engine.grid import place
from agents_app.procedures.engine.layout import lay_out
from agents_app.procedures.engine.wrapping import width_of, wrap
from tests.support.actions import DISPUTE


def random_procedure(seed, size):
    dice = random.Random(seed)
    ids = [f"s{number}" for number in range(size)]

    def target(index):
        near = ids[max(index - 2, 0) : index + 5]
        return dice.choice([*near, *near, dice.choice(ids), "end"])

    def step(index):
        if dice.random() < 0.15:
            return {"hand_over": {"reason": "A reason " * dice.randint(1, 20)}}
        branches = [
            {"if": "a", "equals": n, "go_to": target(index)} for n in range(dice.choice([0, 0, 1, 3]))
        ]
        branches += [{"go_to": target(index)}] * (dice.random() < 0.3)
        declined = {"confirm": "customer", "if_declined": target(index)} if dice.random() < 0.2 else {}
        return {"call": "tool", "next": branches, **declined}

    return Procedure(name="p", when="w", steps=[{"id": id, **step(n)} for n, id in enumerate(ids)])


def stretches(arrow):
    """Each as (left, top, right, bottom)."""
    for (x1, y1), (x2, y2) in pairwise(arrow.points):
        assert x1 == x2 or y1 == y2
        yield min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)


def enters(area, box):
    left, top, right, bottom = area
    return left < box.right and box.x < right and top < box.bottom and box.y < bottom


def run_together(one, other):
    width = min(one[2], other[2]) - max(one[0], other[0])
    height = min(one[3], other[3]) - max(one[1], other[1])
    return min(width, height) == 0 and max(width, height) > 0


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_no_box_is_overlapped_and_only_arrows_to_one_step_run_together(columns):
    for seed, size in enumerate([1, 2, 3, *[6] * 30, *[15] * 15, 100]):
        nodes = Diagram(random_procedure(seed, size)).nodes
        layout = lay_out(nodes, columns)
        boxes = {box.node.key: box for box in layout.boxes}
        assert layout.columns <= columns
        assert [(a.source, a.target) for a in layout.arrows] == [(n.key, t) for n in nodes for t in n.targets]
        for one, other in combinations(layout.boxes, 2):
            assert not enters((one.x, one.y, one.right, one.bottom), other), seed
        lines = [(arrow.target, line) for arrow in layout.arrows for line in stretches(arrow)]
        for _, line in lines:
            assert not any(enters(line, box) for box in layout.boxes), seed
            assert min(line) > 0 and line[2] < layout.width and line[3] < layout.height, seed
        for (target, line), (other_target, other) in combinations(lines, 2):
            assert target == other_target or not run_together(line, other), seed
        for arrow in layout.arrows:
            assert arrow.points[-1] == (boxes[arrow.target].centre, boxes[arrow.target].y)
            assert arrow.points[-2][1] < arrow.points[-1][1]


def test_the_usual_path_runs_straight_down_with_a_branch_beside_it():
    layout = lay_out(Diagram(Procedure(**yaml.safe_load(DISPUTE))).nodes, 3)
    boxes = {box.node.key: box for box in layout.boxes}
    path = [boxes[key] for key in ("which", "check", "file", "done")]
    assert len({box.x for box in path}) == 1
    assert [box.y for box in path] == sorted(box.y for box in path)
    assert boxes["too_late"].y == boxes["file"].y
    assert boxes["too_late"].x > boxes["file"].right


def test_each_branch_that_ends_stands_beside_its_source_and_not_at_the_foot():
    checks = [
        {"id": f"s{n}", "call": "tool", "next": [{"if": "a", "equals": 1, "go_to": f"no{n}"}]}
        for n in range(6)
    ]
    refusals = [{"id": f"no{n}", "say": "No", "next": "end"} for n in range(6)]
    steps = [*checks, {"id": "done", "say": "Done", "next": "end"}, *refusals]
    cells = place(Diagram(Procedure(name="p", when="w", steps=steps)).nodes, 3)
    assert [cells[f"no{n}"].row - cells[f"s{n}"].row for n in range(6)] == [1] * 6


def test_many_arrows_to_one_step_make_the_diagram_no_wider():
    def width(size):
        way_out = [{"if": "a", "equals": 1, "go_to": "person"}]
        steps = [{"id": f"s{n}", "call": "tool", "next": way_out} for n in range(size)]
        steps.append({"id": "person", "hand_over": {"reason": "Why"}})
        return lay_out(Diagram(Procedure(name="p", when="w", steps=steps)).nodes, 1).width

    assert width(99) == width(2)


@pytest.mark.parametrize("text", ["W" * 64, "a_long_name_" * 9, "支払い" * 40, "Two\nlines " * 50])
def test_any_text_is_wrapped_to_fit_and_cut_short_with_an_ellipsis(text):
    lines = wrap(text, 180, 12, 3)
    assert [width_of(line, 12) <= 180 for line in lines] == [True] * 3
    assert lines[-1].endswith("…")
