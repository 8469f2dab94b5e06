"""The kind of file for an article."""

from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING

from agents_app.engine.config import Document, Problems, WorkspaceConfig
from agents_app.engine.config.layout import Layout
from agents_app.engine.file_kinds.base import Claim, FileKind, Sentence
from agents_app.engine.file_kinds.building import RuntimeBuilder
from agents_app.engine.file_kinds.connections import Connection
from agents_app.engine.file_kinds.loading import LoadedWorkspace
from agents_app.engine.knowledge import changes
from agents_app.engine.knowledge.articles import read_article
from agents_app.engine.knowledge.listed import Articles, article_claims, load_articles, unlisted_paths
from agents_app.engine.knowledge.safety_changes import safety_changes
from agents_app.engine.knowledge.tools import knowledge_tools

if TYPE_CHECKING:
    from agents_app.engine.knowledge.knowledge_base import KnowledgeBase


class ArticleKind(FileKind[Articles, "KnowledgeBase | None"]):
    name = "article"
    label = "Article"
    # It needs no entry under `use`: a file is read only if an agent lists it, which no older agent does.
    layout = Layout(article_keys=("knowledge",), opt_in=False)

    def claims(self, config: WorkspaceConfig) -> Iterator[Claim]:
        return article_claims(config)

    def load(self, loaded: LoadedWorkspace) -> Articles:
        articles = load_articles(loaded.config, loaded.problems)
        if articles.folders:
            _add_tools(loaded)
        _refuse_unlisted(loaded)
        return articles

    def json_schema(self) -> None:
        return None

    def connections(self, document: Document) -> Iterable[Connection]:
        """An article's `url` is shown to customers, and never fetched."""
        return ()

    def safety_changes(self, before: Articles, after: Articles) -> Iterable[Sentence]:
        return safety_changes(before, after)

    def describe(self, before: Articles, after: Articles) -> Iterable[Sentence]:
        return changes.describe(before, after, {**before, **after})

    def describe_files(self, before: Articles, after: Articles, paths: Collection[str]) -> Iterable[Sentence]:
        return changes.describe(before, after, paths)

    def title_of(self, path: str, text: str) -> str:
        article = read_article(path, text, Problems())
        return article.title if article else ""

    def build(self, spec: Articles, builder: RuntimeBuilder) -> "KnowledgeBase | None":
        if not spec:
            return None
        from agents_app.engine.knowledge.embeddings.setting import build_embeddings
        from agents_app.engine.knowledge.knowledge_base import KnowledgeBase

        embeddings = build_embeddings(spec.config, builder.problems)
        return KnowledgeBase(dict(spec), spec.folders, spec.config.settings.languages, embeddings)


def _refuse_unlisted(loaded: LoadedWorkspace) -> None:
    """An import leaves out what no agent lists, so a release that held it would not survive an export."""
    if not loaded.config.all_agents_named:
        return  # An agent whose file has errors may be the one that lists them.
    unlisted = [path for path in unlisted_paths(loaded.config) if loaded.claims[path][0][0] is ARTICLES]
    for folder, path in {path.rpartition("/")[0]: path for path in reversed(unlisted)}.items():
        message = f"No agent may use this article. Give an agent the folder {folder}, or remove its articles."
        loaded.problems.add(path, None, message)


def _add_tools(loaded: LoadedWorkspace) -> None:
    for tool in knowledge_tools():
        loaded.add_tool(tool)
        is_ours = loaded.registry[tool.name] is tool
        for name, agent in loaded.config.agents.items():
            document = loaded.config.documents[name]
            if agent.knowledge and not is_ours:
                document.warn(
                    ("knowledge",),
                    f"{loaded.registry[tool.name].source} has its own {tool.name}, so this agent does not "
                    "get the built-in one. Rename that tool, or remove it.",
                )
            elif is_ours and tool.name in agent.tool_names and not document.data.get("knowledge"):
                document.error(
                    ("tools", agent.tool_names.index(tool.name)),
                    f'"{tool.name}" is built in. The agent gets it once it lists a folder under "knowledge".',
                )


ARTICLES = ArticleKind()
