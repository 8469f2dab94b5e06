"""An MkDocs hook that writes llms.txt, llms-full.txt and each page's Markdown beside the built site."""

import re
from pathlib import Path

from markdownify import markdownify
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page

_pages: list[Page] = []


def on_nav(nav: Navigation, **_: object) -> None:
    _pages[:] = nav.pages


def on_post_build(config: MkDocsConfig) -> None:
    site = Path(config.site_dir)
    heading = f"# {config.site_name}\n\n> {config.site_description}\n"
    index, full, section = [heading], [heading], None
    for page in _pages:
        name, text = page.file.src_uri, _markdown(page)
        if page.parent and page.parent is not section:
            section = page.parent
            index.append(f"\n## {section.title}\n\n")
        index.append(f"- [{page.title}]({config.site_url or ''}{name}): {_summary(text)}\n")
        full.append(f"\n<!-- {name} -->\n\n{text}")
        (site / name).write_text(text, encoding="utf-8")
    (site / "llms.txt").write_text("".join(index), encoding="utf-8")
    (site / "llms-full.txt").write_text("".join(full), encoding="utf-8")


def _markdown(page: Page) -> str:
    """The page's source, with its `::: module` lines replaced by the reference that they generate.

    Those lines must come last on the page.
    """
    written, *generated = re.split(r"^::: .+", page.markdown or "", flags=re.MULTILINE)
    if not generated:
        return written
    content = page.content or ""
    html = content[content.index('<div class="doc doc-object') :].replace("&para;", "").replace("¶", "")
    options = {"heading_style": "ATX", "code_language": "python", "escape_underscores": False, "strip": ["a"]}
    return f"{written}{markdownify(html, **options)}\n"


def _summary(markdown: str) -> str:
    """The introduction's first sentence, without its links. For a page that has none, its headings."""
    text = re.sub(r"^```.*?^```", "", markdown, flags=re.MULTILINE | re.DOTALL)
    blocks = text.partition("\n## ")[0].split("\n\n")
    prose = next((block for block in blocks if re.match(r"\s*(\w|`|\*\*|\[)", block)), "")
    plain = re.sub(r"\[([^]]+)]\([^)]+\)", r"\1", " ".join(prose.split()))
    return re.split(r"(?<=\.) ", plain)[0] or "; ".join(re.findall(r"^## (.+)", text, re.MULTILINE))
