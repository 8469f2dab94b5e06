"""The reference pages list all that the product has, and nothing that it lacks."""

import re

from tests.docs.pages import PAGES, ROOT, code_spans, read
from tests.support import surface


def rows(page):
    lines = (line for line in read(page).splitlines() if line.startswith("|"))
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


def test_the_commands_page_has_each_command_with_exactly_its_options():
    listed = {
        re.match(r"`(zolva( [a-z-]+)+)", command)[1]: {span for span in code_spans(options) if span[0] == "-"}
        for command, options, *_ in rows("cli.md")
        if command.startswith("`zolva ")
    }
    assert listed == {name: surface.flags(parameters) for name, parameters in surface.commands().items()}


def test_the_rest_page_has_each_route_with_its_scope():
    listed = {
        route: code_spans(row[1])
        for row in rows("rest.md")
        for route in code_spans(row[0])
        if re.match(r"[A-Z]+ /", route)
    }
    routes = surface.routes()
    assert set(listed) == set(routes)
    for route, operation in routes.items():
        if operation:
            scopes = [scope for scheme in operation["security"] for each in scheme.values() for scope in each]
            assert listed[route] == scopes, route


def test_the_settings_page_has_each_variable_with_its_default():
    listed = {name: row[1] for row in rows("settings.md") for name in code_spans(row[0])}
    variables = surface.variables()
    assert set(listed) == set(variables)
    numbers = {name: f"`{default}`" for name, default in variables.items() if default is not None}
    assert {name: listed[name] for name in numbers} == numbers


def test_no_page_names_a_variable_that_nothing_reads():
    tests = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "tests").rglob("*.py"))
    known = {*surface.variables(), *re.findall(r'environ\.get\("(ZOLVA_\w+)"', tests)}
    for page in PAGES:
        assert set(re.findall(r"\bZOLVA_[A-Z_]*[A-Z]\b", page.read_text(encoding="utf-8"))) <= known, (
            page.name
        )


def test_the_table_of_roles_is_what_the_roles_may_do():
    from zolva_base.permissions import Perm
    from zolva_site.roles import PERMISSIONS

    meant = {
        "Read conversations": "VIEW_OVERVIEW VIEW_CONVERSATIONS VIEW_KNOWLEDGE",
        "Work the desk": "VIEW_DESK WORK_DESK FLAG_CONVERSATIONS DEMO_CHAT",
        "Read agents": "VIEW_CONFIG VIEW_EVALS VIEW_FAILURES VIEW_SCORECARD",
        "Read and verify": "VIEW_AUDIT VERIFY_AUDIT EXPORT_EVIDENCE",
        "Edit": "EDIT_CONFIG RUN_EVALS APPROVE_CONFIG PAUSE_AGENTS",
        "Triage": "TRIAGE_FAILURES EXPORT_DATASET",
        "Erase": "ERASE_CUSTOMERS MANAGE_HOLDS LIFT_OPT_OUTS",
        "Override": "OVERRIDE_GATE CHANGE_CONNECTIONS",
        "Acknowledge": "ACKNOWLEDGE_BREAK",
        "Manage": "MANAGE_SETTINGS",
    }
    header, _, *table = [row for row in rows("sign-in.md") if len(row) == 1 + len(PERMISSIONS)]
    granted = {role.strip("`"): set() for role in header[1:]}
    for may, *answers in table:
        [names] = [names for opening, names in meant.items() if may.startswith(opening)]
        for permissions, answer in zip(granted.values(), answers, strict=True):
            permissions |= {Perm[name] for name in names.split() if answer == "yes"}
    assert granted == PERMISSIONS
