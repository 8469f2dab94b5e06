"""Two edits of one file, merged. The last tests make random edits from fixed seeds."""

import copy
import json
import random
import re

import pytest

from agents_app.engine.config import Problems, editing, parse_document
from agents_app.engine.config.merging import Clash, merge_file

AGENT = """\
# The front line.
name: support
model: { provider: openai, name: m }  # agreed
tools: [pay, refund]
bind: { customer_id: customer_ref }
"""
POLICY = """\
# Agreed with counsel.
post:
  # Never these.
  - never: [threats]  # above all
  - block_patterns: [forbidden]
tools:
  - max_amount:
      tool: pay
      max: 500  # rupees
  - max_amount: { tool: refund, max: 50 }
"""
COHORT = """\
cohort: c
cases:
  - input: Hello
    expect: hi
  - { input: "Fee?", expect: 5 }
"""
LINES = "One rule.\nTwo rules.\nThree rules.\n"


def edited(text, *pairs):
    for old, new in pairs:
        assert old == "" or old in text
        text = text.replace(old, new, 1) if old else text + new
    return text


def data_of(text, path="f.yaml"):
    problems = Problems()
    document = parse_document(path, text, problems)
    problems.raise_if_any()
    return document.data


INDEPENDENT = {
    "two values in one line": (AGENT, ("openai", "anthropic"), ("name: m", "name: n")),
    "a value and its comment": (AGENT, ("name: m", "name: n"), ("# agreed", "# signed")),
    "neighbouring keys": (AGENT, ("support", "care"), ("openai", "anthropic")),
    "new keys at the end": (AGENT, ("", "evals: e/  # theirs\n"), ("", "# Mine.\nguardrails: 'p.yaml'\n")),
    "new rules at the end": (
        POLICY,
        ("", "  - max_calls: {tool: a}  # A\n"),
        ("", "  - max_calls: {tool: b}\n"),
    ),
    "a new rule above an edited one": (POLICY, ("post:\n", "post:\n  - a: 1\n"), ("forbidden", "banned")),
    "two rules of one kind": (POLICY, ("max: 500", "max: 400"), ("max: 50 ", "max: 40 ")),
    "two fields of one rule": (POLICY, ("tool: pay", "tool: send"), ("max: 500", "max: 400")),
    "a removed rule and an edited one": (POLICY, ("  - block_patterns: [forbidden]\n", ""), ("500", "400")),
    "two fields of one case": (COHORT, ("Hello", "Good day"), ("expect: hi", "expect: day")),
    "a number as it was typed": (COHORT, ("Fee?", "Cost?"), ("expect: 5 ", "expect: 7.10 ")),
    "a text of several lines": ("a: |\n  one\n  two\nb: 1\n", ("one", "ONE"), ("two", "TWO")),
    "an anchor and its user": ("a: &x [1]\nb: *x\nc: 1\n", ("[1]", "[2]"), ("c: 1", "c: 2")),
}


@pytest.mark.parametrize(("base", "theirs", "mine"), INDEPENDENT.values(), ids=INDEPENDENT)
def test_edits_to_different_things_give_the_text_of_one_made_after_the_other(base, theirs, mine):
    for first, second in ((theirs, mine), (mine, theirs)):
        merged = merge_file("f.yaml", base, edited(base, second), edited(base, first))
        assert (merged.text(), list(merged.clashes)) == (edited(base, first, second), [])


@pytest.mark.parametrize(
    ("theirs", "mine", "both"),
    [
        (
            "messages:\n  handover: Wait.  # kind\n",
            "messages:\n    # Legal's words.\n    blocked: 'No.'\n",
            "messages:\n  handover: Wait.  # kind\n  # Legal's words.\n  blocked: 'No.'\n",
        ),
        (
            "messages: { handover: Wait. }  # kind\n",
            "messages:\n  blocked: No.  # firm\n",
            "messages:  # kind\n  handover: Wait.\n  blocked: No.  # firm\n",
        ),
        ("handoffs: [a]\n", "handoffs: [b]\n", "handoffs: [a, b]\n"),
        ("handoffs: [a]\n", "handoffs: [a, b]\n", "handoffs: [a, b]\n"),
    ],
)
def test_a_section_that_both_add_is_written_once(theirs, mine, both):
    merged = merge_file("f.yaml", AGENT, AGENT + mine, AGENT + theirs)
    assert (merged.text(), list(merged.clashes)) == (AGENT + both, [])


def test_emptying_a_section_does_not_clash_with_adding_to_it():
    base = f"{AGENT}messages:\n  handover: Wait.\n"
    assert merge_file("f.yaml", base, AGENT, f"{base}  blocked: No.\n").text() == (
        f"{AGENT}messages:\n  blocked: No.\n"
    )


def test_a_binding_stays_for_a_tool_that_one_adds_while_the_other_removes_the_last_that_needed_it():
    without = AGENT.partition("tools")[0]
    adding = AGENT.replace("refund]", "refund, dues]")
    for sides in ((without, adding), (adding, without)):
        merged = data_of(merge_file("f.yaml", AGENT, *sides).text())
        assert (merged["tools"], merged["bind"]) == (["dues"], {"customer_id": "customer_ref"})


@pytest.mark.parametrize(
    ("base", "theirs", "mine", "clash"),
    [
        (AGENT, ("name: m", "name: t"), ("name: m", "name: n"), Clash("m", "n", "t", ("model", "name"))),
        (
            POLICY,
            ("500", "400"),
            ("500", "300"),
            Clash("500", "300", "400", ("tools", "max_amount", "max_amount", "max")),
        ),
        (
            POLICY,
            ("forbidden", "alpha"),
            ("forbidden", "omega"),
            Clash("forbidden", "omega", "alpha", ("post", "block_patterns", "block_patterns", "forbidden")),
        ),
        (
            AGENT,
            (", refund", ""),
            ("refund", "{ name: refund, confirm: human }"),
            Clash("refund", "name: refund\nconfirm: human", "", ("tools", "refund")),
        ),
        (
            AGENT,
            ("", "days: [mon, tue]\n"),
            ("", "days: [mon, wed]\n"),
            Clash("", "mon\nwed", "mon\ntue", ("days",)),
        ),
        (
            COHORT,
            ("expect: hi", "expect: hi\n    grader: exact"),
            ("Hello\n    expect: hi", "Bye\n    expect: bye"),
            Clash(
                "input: Hello\nexpect: hi",
                "input: Bye\nexpect: bye",
                "input: Hello\nexpect: hi\ngrader: exact",
                ("cases", "Hello"),
            ),
        ),
    ],
    ids=["a value", "a rule's field", "a pattern", "removed", "two cuts of a default", "a replaced case"],
)
def test_only_the_same_value_clashes_and_either_side_can_win_it(base, theirs, mine, clash):
    elsewhere = ("", "other: 1  # theirs\n")
    merged = merge_file("f.yaml", base, edited(base, mine), edited(base, theirs, elsewhere))
    assert list(merged.clashes) == [clash]
    assert data_of(merged.text("mine")) == data_of(edited(base, mine, elsewhere))
    assert merged.text("theirs") == edited(base, theirs, elsewhere)


def test_an_edit_follows_its_item_when_the_other_side_moves_it():
    head, first, expect, second = re.fullmatch(r"(.*cases:\n)(.*?\n)(.*?\n)(.*)", COHORT, re.DOTALL).groups()
    moved = head + second + first + expect
    merged = merge_file("f.yaml", COHORT, COHORT.replace("hi", "hey"), moved)
    assert merged.text() == moved.replace("hi", "hey")


def test_an_edit_to_a_removed_rule_clashes_and_does_not_land_on_its_neighbour():
    pay, refund = "  - max_amount: { tool: pay, max: 500 }\n", "  - max_amount: { tool: refund, max: 50 }\n"
    base, raised = f"tools:\n{pay}{refund}", "tools:\n" + refund.replace("50", "500")
    merged = merge_file("f.yaml", base, raised, base.replace("500", "100"))
    assert (merged.text("mine"), len(merged.clashes)) == (raised, 1)
    assert [rule["max_amount"] for rule in data_of(merged.text("theirs"))["tools"]] == [
        {"tool": "pay", "max": 100},
        {"tool": "refund", "max": 500},
    ]


def test_neighbouring_items_that_each_side_replaces_keep_their_order():
    sides = ["handoffs: [x, b]\n", "handoffs: [a, y]\n"]
    for mine, theirs in (sides, reversed(sides)):
        assert merge_file("f.yaml", "handoffs: [a, b]\n", mine, theirs).text() == "handoffs: [x, y]\n"


@pytest.mark.parametrize(
    ("base", "theirs", "mine", "data"),
    [
        ("a: 1\nb: 2\n", "a: 1  # Theirs.\n", "# Mine.\nb: 2\n", {}),
        ("k:\n  a: 1\n  b: 2\n", "k:\n  a: 1  # Theirs.\n", "k:\n  # Mine.\n  b: 2\n", {"k": {}}),
        ("k:\n- a\n- b\n", "k:\n- a  # Theirs.\n", "k:  # Mine.\n- b\n", {"k": []}),
    ],
    ids=["the file", "a mapping", "a list"],
)
def test_new_comments_stay_when_the_two_sides_between_them_remove_every_member(base, theirs, mine, data):
    merged = merge_file("f.yaml", base, mine, theirs)
    assert (data_of(merged.text()), list(merged.clashes)) == (data, [])
    assert (merged.text().count("# Theirs."), merged.text().count("# Mine.")) == (1, 1)


def test_json_is_merged_by_key_too():
    texts = [json.dumps({"a": a, "b": b}, indent=2) + "\n" for a, b in (([1], 1), ([1, 2], 1), ([1, 3], 5))]
    assert merge_file("f.json", *texts).text() == json.dumps({"a": [1, 3, 2], "b": 5}, indent=2) + "\n"


def test_a_file_that_does_not_parse_clashes_as_a_whole():
    merged = merge_file("f.yaml", "a: 1\n", "a: [\n", "a: 2\n")
    assert (merged.text("mine"), merged.text("theirs"), len(merged.clashes)) == ("a: [\n", "a: 2\n", 1)


@pytest.mark.parametrize(
    ("base", "theirs", "mine", "both"),
    [
        (LINES, f"{LINES}Theirs.\n", f"{LINES}Mine.", f"{LINES}Theirs.\nMine.\n"),
        ("One.", "One.\nTheirs.", "One.\nMine.", "One.\nTheirs.\nMine."),
        ("A.\n", "A.\n\nTheirs.\n", "A.\n\nMine.\n", "A.\n\nTheirs.\n\nMine.\n"),
        ("A.\n", "A.\nSaved.\n", "A.\nSaved.\nMore.\n", "A.\nSaved.\nMore.\n"),
        ("A.\nB.\n", "AA.\nB.\n", "A.\nBB.\n", "AA.\nBB.\n"),
    ],
    ids=["at the end", "no last line break", "paragraphs", "saved twice", "neighbours"],
)
def test_lines_of_markdown_that_each_side_adds_or_edits_are_all_kept(base, theirs, mine, both):
    merged = merge_file("f.md", base, mine, theirs)
    assert (merged.text(), list(merged.clashes)) == (both, [])


class Editors:
    """Two people who make random edits to one file. No value is edited by both."""

    def __init__(self, seed, text):
        self.random, self.text, self.data = random.Random(seed), text, data_of(text)
        self.count, self.used = 0, []

    def word(self):
        self.count += 1
        return f"w{self.count}x" + "".join(self.random.choices("abcdefghijklmnopqrstuvwxyz", k=12))

    def value(self):
        word = self.word()
        return self.random.choice([word, f"{word}: # no", f"{word}\nmore\n", [word], {word: [word, 1]}])

    def places(self, value, path=()):
        yield path, value
        if isinstance(value, dict | list):
            for key, member in value.items() if isinstance(value, dict) else enumerate(value):
                yield from self.places(member, (*path, key))

    def plan(self, count):
        """An item of a list is edited once by each person at most, so that it stays recognisable."""
        edits, items = [], set()
        for path, value in self.random.sample(list(self.places(self.data)), count):
            item = next((path[: at + 1] for at, part in enumerate(path) if isinstance(part, int)), None)
            is_collection = isinstance(value, dict | list)
            action = self.random.choice(["add", "add", "remove"] if is_collection else ["set", "remove"])
            if path[:1] in (("bind",), ("tools",)) and "bind" in self.data:
                continue  # these two depend on each other
            if (action == "remove" and (not path or (item and path != item))) or (
                item and item[:-1] in items
            ):
                continue
            overlapping = [(at, did) for at, did in self.used if at[: len(path)] == path[: len(at)]]
            if any((len(at) <= len(path) and did != "add") or (len(at) >= len(path) and action != "add")
                   for at, did in overlapping):  # fmt: skip
                continue
            self.used.append((path, action))
            items |= {item[:-1]} if item else set()
            edits.append((path, action, self.word(), self.value()))
        return edits

    def write(self, edits):
        """The text after the edits, with comments put in at random, and those comments."""
        text = editing.set_value(self.text, (), applied(self.data, edits))
        comments = []
        for _ in range(self.random.randrange(4)):
            lines, comment = text.split("\n"), f"# {self.word()}"
            at = self.random.randrange(len(lines) - 1)
            indent = " " * (len(lines[at]) - len(lines[at].lstrip()))
            lines[at] = self.random.choice([f"{indent}{comment}\n{lines[at]}", f"{lines[at]}  {comment}"])
            document = parse_document("f.yaml", "\n".join(lines), Problems())
            if document and document.data == data_of(text):
                text = document.text
                comments.append(comment)
        return text, comments


def applied(data, edits):
    """The oracle: edits made to plain data, by the paths that they had in the original."""
    holder, gone = {"root": copy.deepcopy(data)}, object()
    for path, action, key, value in edits:
        parent, last = holder, "root"
        for part in path:
            parent, last = parent[last], part
        if action != "add":
            parent[last] = value if action == "set" else gone
        elif isinstance(parent[last], dict):
            parent[last][key] = value
        else:
            parent[last].append(value)

    def swept(value):
        if isinstance(value, dict):
            return {key: swept(member) for key, member in value.items() if member is not gone}
        return [swept(item) for item in value if item is not gone] if isinstance(value, list) else value

    return swept(holder["root"])


SETTINGS = """\
---
# Shared by every agent.
judge:
    provider: "openai"   # not the agents' own
    name: 'judge'

handover:
    backends:
    - type: log
    -   type: webhook  # the CRM
        url: https://crm.example/in
    # In minutes.
    deadlines: {urgent: 5, high: 30}
    extra_phrases: [
        "real person",
        human please,
    ]
about: |
    Two lines
    # of text.
# The end.
"""
FILES = [AGENT, POLICY, COHORT, SETTINGS]
SEEDS = range(120)


def test_random_edits_to_different_values_are_all_kept_with_their_comments():
    clashed = 0
    for seed in SEEDS:
        people = Editors(seed, FILES[seed % len(FILES)])
        their_edits, my_edits = people.plan(3), people.plan(3)
        (theirs, their_comments), (mine, my_comments) = people.write(their_edits), people.write(my_edits)
        merged = merge_file("f.yaml", people.text, mine, theirs)
        kept_by_both = [
            one for one in re.findall(r"# (?!of text).*", people.text) if one in mine and one in theirs
        ]
        for comment in (*their_comments, *my_comments, *kept_by_both):
            assert comment in merged.text(), seed
        if merged.clashes:
            # An item that is past recognising cannot be told from its replacement.
            assert all(clash.place for clash in merged.clashes), seed
            clashed += 1
        else:
            assert data_of(merged.text()) == applied(people.data, their_edits + my_edits), seed
    assert clashed <= len(SEEDS) // 50


def test_random_edits_that_may_overlap_lose_no_new_value_without_a_clash():
    clashed = 0
    for seed in SEEDS:
        people = Editors(seed, FILES[seed % len(FILES)])
        theirs = people.write(people.plan(4))[0]
        people.used.clear()
        mine = people.write(people.plan(4))[0]
        merged = merge_file("f.yaml", people.text, mine, theirs)
        clashed += bool(merged.clashes)
        assert all(clash.place for clash in merged.clashes), seed
        assert bool(merged.clashes) == bool(merge_file("f.yaml", people.text, theirs, mine).clashes), seed
        for side, text in (("mine", mine), ("theirs", theirs)):
            written = set(re.findall(r"w\d+x\w+", json.dumps(data_of(text))))
            assert written <= set(re.findall(r"w\d+x\w+", json.dumps(data_of(merged.text(side))))), seed
    assert 0 < clashed < len(SEEDS)
