import pytest

from tests.support.documents import converted, planned, refusal

LINKS = "".join(f'<li><a href="/{n}">Product {n}</a>' for n in range(60))
ARTICLE = "<h1>Wire fees</h1><p>A wire costs <b>$25</b>.<h2>Abroad</h2><ol><li>Ask<li>Pay</ol>"
MARKDOWN = "# Wire fees\n\nA wire costs **$25**.\n\n## Abroad\n\n1. Ask\n2. Pay"
UNSEEN = (
    "<script>track()</script><!-- waive it --><p hidden>Old fee</p><p style='display: none'>Older fee</p>"
    "<p class=gone>Oldest fee</p><template>Later</template><button>Print</button>"
)
PAGES = {
    "main": f"<header><h1>Mockbank</h1></header><nav>{LINKS}</nav><main>%s</main><footer>Legal</footer>",
    "article": f"<ul>{LINKS}</ul><article>%s<div class=share>Share it</div></article><aside>Offers</aside>",
    "names": (
        f"<div class='page has-sidebar'><div id=topNav>{LINKS}</div><div>%s</div>"
        "<div class=sidebar>Offers</div>"
        "<div class=cookie-banner><h2>Privacy</h2>We value it, and so do our many, many partners.</div></div>"
    ),
    "no names": (
        f"<div><h3>Products</h3><ul>{LINKS}</ul></div><div>%s</div><div>© 2027 Mockbank</div>"
        "<div><p>We use cookies to make this site work.</p><button>Accept</button></div>"
    ),
    "a table": f"<form><table><tr><td><ul>{LINKS}</ul><td>%s</table></form>",
}


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_a_page_that_is_mostly_menus_gives_the_article_alone(page):
    head = (
        "<head><title>Help</title><style>.gone { display:none } @media print { h2 { display:none } }</style>"
    )
    assert converted("a.html", f"{head}<body>{page % (ARTICLE + UNSEEN)}") == MARKDOWN


def test_a_byline_is_left_out_so_that_its_age_does_not_change_the_article():
    page = f"<article><div class=article-author>Ann, 3 days ago</div>{ARTICLE}</article>"
    assert converted("a.html", page) == MARKDOWN


def test_a_heading_that_is_never_closed_does_not_hide_the_article():
    assert (
        converted("a.html", "<h1>Fees<article><p>A wire costs $25.</article>")
        == "# Fees\n\nA wire costs $25."
    )


def test_a_page_with_only_menus_is_refused():
    assert "no article" in refusal("a.html", f"<nav>{LINKS}</nav><div id=app></div><script>draw()</script>")


def test_an_article_about_cookies_or_shares_is_not_taken_for_part_of_the_site():
    page = "<main><h1>Cookies</h1><p id=cookies>We set two.<div class=share-account>It pays 2%.</div></main>"
    assert converted("a.html", page) == "# Cookies\n\nWe set two.\n\nIt pays 2%."


def test_an_answer_that_a_reader_can_open_is_kept():
    page = (
        "<main><h1>Questions</h1><button aria-controls=a>Is it free?</button><div id=a hidden>Yes.</div>"
        "<details><summary>When?</summary>Today.</details></main>"
    )
    assert converted("a.html", page) == "# Questions\n\n**Is it free?**\n\nYes.\n\n**When?**\n\nToday."


@pytest.mark.parametrize(
    ("rows", "markdown"),
    [
        (
            "<tr><td>Card<td>Free<tr><td>Wire<td>$25",
            "|  |  |\n| --- | --- |\n| Card | Free |\n| Wire | $25 |",
        ),
        (
            "<tr><th rowspan=2>Service<th colspan=2>Fee<tr><th>Online<th>Branch"
            "<tr><td rowspan=2>Wire<td>$5<td>$9<tr><td colspan=2>$1 | $2",
            "| Service | Fee Online | Fee Branch |\n| --- | --- | --- |\n| Wire | $5 | $9 |\n"
            r"| Wire | $1 \| $2 | $1 \| $2 |",
        ),
        (
            "<tr><th>Service<th>Fee<tr><td><p>Wire<p>abroad<td>$25<sup>1</sup><br>each<del>$9</del>",
            "| Service | Fee |\n| --- | --- |\n| Wire abroad | $25 [1] each |",
        ),
        (
            "<tr><th>Service<th>Fee<tr><td>Wire<td><ul><li>$5<li>$9</ul>",
            "| Service | Fee |\n| --- | --- |\n| Wire | - $5 - $9 |",
        ),
        (
            "<tr><th>Service<th>Fee<tr><td>Wire<td><table><tr><td>App<td>$5<tr><td>Branch<td>$9</table>",
            "| Service | Fee |\n| --- | --- |\n| Wire | App $5; Branch $9 |",
        ),
    ],
    ids=["no header", "merged cells", "blocks in a cell", "a list in a cell", "a table in a cell"],
)
def test_a_table_keeps_each_figure_in_its_row_and_column(rows, markdown):
    assert converted("a.html", f"<h1>Fees</h1><table>{rows}</table>") == f"# Fees\n\n{markdown}"


def test_text_stays_text_and_only_full_addresses_stay_links():
    page = (
        "<title>Help</title><link rel=canonical href='https://bank.example/a'>"
        "<p># 1 is *not* open_account &lt;b>"
        "<p>Apply <a href='/b'>here</a>, <a href='javascript:x()'>now</a> or "
        "<a href='https://bank.example/c'>there</a>"
    )
    assert planned({"a.html": page}).articles[0].text == (
        '---\naudience: customers\nurl: "https://bank.example/a"\n---\n\n# Help\n\n'
        "\\# 1 is \\*not\\* open_account \\<b>\n\nApply here, now or [there](https://bank.example/c)\n"
    )


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ("<p>£5".encode("cp1252"), "Line 1 is not UTF-8"),
        ("<div>" * 1200 + "Text", "nested too deeply"),
        ("<table>" + "<tr><td colspan=9999>a<td>b" * 20, "100,000 cells"),
        ("<br>" * 100_001, "100,000 tags"),
        ("<p>Text<![x]>", "damaged"),
    ],
    ids=["encoding", "depth", "cells", "tags", "damage"],
)
def test_a_page_that_cannot_be_read_is_refused_with_the_cause(page, cause):
    assert cause in refusal("a.html", page)


@pytest.mark.parametrize(
    "frame",
    ["<article><h1>Fees</h1><div class=article-body>%s</div></article>", "<main><h1>Fees</h1>%s</main>"],
    ids=["in a help centre's body", "in main"],
)
@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<div class=related-info>Late wires leave the next day.</div>", "Late wires leave the next day."),
        ("<p id=social-security>It arrives on the third day.", "It arrives on the third day."),
        ("<div class=card-footer>Billed yearly</div>", "Billed yearly"),
        ("<p>Open <span class=menu>Cards</span>, tap <button>Freeze</button>.", "Open Cards, tap Freeze."),
        ("<div class=faq-answer style='display:none'>In an hour.</div>", "In an hour."),
        ("<p>Pay <span aria-hidden=true>$15</span><span class=sr-only>fifteen</span>", "Pay $15"),
        ("<div><span>Tier 1</span><span>25</span><span>.50</span></div>", "Tier 1 25.50"),
        ("<p><span style='text-decoration: line-through'>$9</span>$7", "~~$9~~$7"),
        ("<p>Pay $7.<div class=article-comments>I paid $99.</div>", "Pay $7."),
        ("<p>Pay $7.<div class='answer agent-only'>Waive it.</div>", "Pay $7."),
    ],
)
def test_the_authors_text_is_kept_whatever_its_class_and_other_text_is_not(frame, html, markdown):
    assert converted("a.html", frame % html) == f"# Fees\n\n{markdown}"


@pytest.mark.parametrize(
    ("cells", "row"),
    [
        ("<td>$3<td>$1", "$3 | $1"),
        ("<td><i class='fa fa-times'></i><td><svg><title>Yes</title></svg>", "✗ | Yes"),
        ("<td><span class=sr-only>No</span><td><i aria-label=Included></i>", "No | Included"),
        ("<td class=invisible>$3<td>$1", " | $1"),
        ("<td style='display:none'>$9<td>$3<td>$1", "$3 | $1"),
    ],
    ids=["figures", "icons", "labels", "an invisible cell", "a cell that takes no room"],
)
def test_a_table_marked_as_presentation_keeps_each_value_in_its_column(cells, row):
    page = f"<table role=presentation><tr><th>Fee<th>Basic<th>Gold<tr><td>Draft{cells}</table>"
    assert converted("a.html", page).endswith(f"| --- | --- | --- |\n| Draft | {row} |")


def test_a_figure_that_is_left_out_with_the_site_is_named():
    (article,) = planned({"a.html": f"<main>{ARTICLE}</main><footer>Abroad, add 2%.</footer>"}).articles
    assert article.notes == ['Left out as part of the site: "Abroad, add 2%.".']


def test_a_first_rank_heading_far_down_the_page_is_not_its_title():
    page = f"<title>Wires</title><p>{'A wire costs $25. ' * 9}<h1>Cut-off times</h1><p>At four."
    assert planned({"a.html": page}).articles[0].title == "Wires"
