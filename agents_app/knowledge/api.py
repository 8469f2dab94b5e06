"""Searching and reading the live release's articles.

A `chat` key serves customers, so it gets only an agent's articles for customers. A `desk` key serves staff.
"""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from agents_app.engine import inputs
from agents_app.engine.knowledge.scope import FOR_STAFF
from agents_app.engine.knowledge.scope import Scope as ArticleScope
from agents_app.engine.runtime import Runtime
from agents_app.knowledge import searching
from agents_app.knowledge.catalogue import today
from agents_app.knowledge.gaps import api as gaps_api
from agents_app.releases.api_runtime import runtime_or_503
from zolva_base.api import ApiError, ApiView, BodySerializer
from zolva_base.permissions import Scope

_MOST_PASSAGES = 50
_TAGS = ["Knowledge"]


class KnowledgeQuerySerializer(BodySerializer):
    query = serializers.CharField(max_length=searching.QUERY_CHARS, help_text="A question, or its key words.")
    top = serializers.IntegerField(
        default=10, min_value=1, max_value=_MOST_PASSAGES, help_text="The most passages to return."
    )
    language = serializers.CharField(
        required=False, allow_null=True, help_text="A BCP 47 tag. Articles in this language are preferred."
    )


class _AboutArticleSerializer(serializers.Serializer[object]):
    title = serializers.CharField()
    audience = serializers.ChoiceField(sorted(FOR_STAFF))
    url = serializers.CharField(allow_null=True, help_text="Where a customer can read the article.")


class PassageSerializer(_AboutArticleSerializer):
    article = serializers.CharField(help_text="The article's path from the workspace's root.")
    text = serializers.CharField(help_text="Markdown. It begins with the headings above it.")


class KnowledgeResultSerializer(serializers.Serializer[object]):
    passages = PassageSerializer(many=True, help_text="Best first. Empty if nothing relevant was found.")
    degraded = serializers.BooleanField(help_text="The embeddings failed, so only keywords were used.")


class ArticleSerializer(_AboutArticleSerializer):
    article = serializers.CharField(source="path")
    text = serializers.CharField(source="body", help_text="Markdown, without the front matter.")
    language = serializers.CharField(allow_null=True)
    hash = serializers.CharField(help_text="Names this version, as the audit log does.")


def _scope(runtime: Runtime, agent: str | None) -> ArticleScope:
    """What an agent may tell customers or, with no agent, what staff may read."""
    day = today()
    if agent is None:
        return ArticleScope(day, FOR_STAFF)
    try:
        runtime.agent(agent)
    except inputs.UnknownAgent as error:
        raise ApiError(404, str(error)) from None
    folders = runtime.knowledge.folders.get(agent, ()) if runtime.knowledge else ()
    return ArticleScope(day, frozenset({"customers"}), folders)


class _Search(ApiView):
    def post(self, request: Request, agent: str | None = None) -> Response:
        runtime = runtime_or_503()
        scope = _scope(runtime, agent)
        asked = KnowledgeQuerySerializer(data=request.data)
        asked.is_valid(raise_exception=True)
        data = asked.validated_data
        try:
            language = inputs.check_language(data.get("language"))
        except inputs.InputError as error:
            raise ApiError(400, str(error), "invalid") from None
        result = searching.search(runtime, data["query"], scope, top=data["top"], language=language)
        found = {"passages": result.passages, "degraded": bool(result.fault)}
        return Response(KnowledgeResultSerializer(found).data)


class _Read(ApiView):
    def get(self, request: Request, article: str, agent: str | None = None) -> Response:
        runtime = runtime_or_503()
        scope = _scope(runtime, agent)
        found = runtime.knowledge.articles.get(article) if runtime.knowledge else None
        if found is None or not scope.includes(found):
            raise ApiError(404, "There is no such article, or it is not in force or not for this reader.")
        return Response(ArticleSerializer(found).data)


def _search_schema(operation_id: str, summary: str) -> Any:
    schema = extend_schema(
        operation_id,
        summary=summary,
        tags=_TAGS,
        request=KnowledgeQuerySerializer,
        responses=KnowledgeResultSerializer,
    )
    return extend_schema_view(post=schema)


def _read_schema(operation_id: str, summary: str) -> Any:
    schema = extend_schema(operation_id, summary=summary, tags=_TAGS, responses=ArticleSerializer)
    return extend_schema_view(get=schema)


@_search_schema("search_agent_articles", "Search the articles that an agent may quote to customers")
class SearchAsAgent(_Search):
    required_scope = Scope.CHAT


@_read_schema("get_agent_article", "Read an article that an agent may quote to customers")
class ReadAsAgent(_Read):
    required_scope = Scope.CHAT


@_search_schema("search_articles", "Search every article in force, internal ones included")
class SearchAsStaff(_Search):
    required_scope = Scope.DESK


@_read_schema("get_article", "Read any article in force, internal ones included")
class ReadAsStaff(_Read):
    required_scope = Scope.DESK


urlpatterns = [
    path("agents/<str:agent>/knowledge/search", SearchAsAgent.as_view()),
    path("agents/<str:agent>/knowledge/articles/<path:article>", ReadAsAgent.as_view()),
    path("knowledge/search", SearchAsStaff.as_view()),
    path("knowledge/articles/<path:article>", ReadAsStaff.as_view()),
    *gaps_api.urlpatterns,
]
