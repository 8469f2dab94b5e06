from django.urls import include, path

from agents_app.knowledge.gaps import views as gaps
from agents_app.knowledge.views import articles, desk, importing, search, writing

_knowledge = [
    path("", articles.index, name="list"),
    path("articles/<path:path>", articles.detail, name="article"),
    path("versions/<str:digest>/", articles.version, name="version"),
    path("new/", writing.new, name="new"),
    path("preview/", writing.preview, name="preview"),
    path("import/", importing.upload, name="import"),
    path("search/", search.search, name="search"),
    path("gaps/", gaps.index, name="gaps"),
    path("desk/search/", desk.search, name="desk_search"),
    path("desk/article/", desk.article, name="desk_article"),
]

urlpatterns = [
    path("knowledge/", include((_knowledge, "knowledge"))),
    path("changes/", include("agents_app.knowledge.comparison.urls")),
]
