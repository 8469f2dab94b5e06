from django.urls import include, path

from agents_app.procedures.views import live

_procedures = [
    path("", live.index, name="list"),
    path("<str:name>/", live.detail, name="detail"),
]

urlpatterns = [path("procedures/", include((_procedures, "procedures")))]
