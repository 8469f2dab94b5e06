from django.urls import include, path

from agents_app.releases.views import agents, changes, editor, files, history, playground, rebase

_agents = [
    path("", agents.index, name="list"),
    path("<str:name>/", agents.detail, name="detail"),
    path("<str:name>/playground/", playground.of_live, name="playground"),
]

_changes = [
    path("", changes.index, name="list"),
    path("new/", changes.start, name="edit"),
    path("<int:pk>/", changes.detail, name="detail"),
    path("<int:pk>/checklist/", changes.checklist, name="checklist"),
    path("<int:pk>/files/", files.index, name="files"),
    path("<int:pk>/files/add/", files.add, name="add"),
    path("<int:pk>/file/", editor.edit, name="file"),
    path("<int:pk>/file/check/", files.check, name="check"),
    path("<int:pk>/update/", rebase.rebase, name="rebase"),
    path("<int:pk>/playground/", playground.of_draft, name="playground"),
    path("releases/", history.index, name="history"),
    path("releases/<int:number>/", history.detail, name="release"),
    path("releases/<int:number>/export/", history.export, name="export"),
    path("releases/<int:number>/roll-back/", history.roll_back, name="rollback"),
    path("releases/named/<str:release>/", history.by_hash, name="release_by_hash"),
]

urlpatterns = [
    path("agents/", include((_agents, "agents"))),
    path("changes/", include((_changes, "changes"))),
]
