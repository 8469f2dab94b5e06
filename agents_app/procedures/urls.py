from django.urls import include, path

from agents_app.procedures.funnel import views as funnel
from agents_app.procedures.views import live, preview

_procedures = [
    path("", live.index, name="list"),
    path("changes/<int:pk>/preview/", preview.preview, name="preview"),
    path("<str:name>/", live.detail, name="detail"),
    path("<str:name>/runs/", funnel.runs, name="runs"),
]

urlpatterns = [path("procedures/", include((_procedures, "procedures")))]
