from django.urls import include, path

from agents_app.knowledge.views import articles

_knowledge = [
    path("", articles.index, name="list"),
    path("articles/<path:path>", articles.index, name="article"),
    path("versions/<str:digest>/", articles.index, name="version"),
    path("new/", articles.index, name="new"),
    path("search/", articles.index, name="search"),
]

urlpatterns = [path("knowledge/", include((_knowledge, "knowledge")))]
