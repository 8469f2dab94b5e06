from django.urls import path

from evals_app import views

app_name = "evals"
urlpatterns = [
    path("evals/", views.overview, name="runs"),
    path("evals/start/", views.start, name="start"),
    path("evals/runs/", views.history, name="history"),
    path("evals/runs/<int:pk>/", views.run, name="run"),
    path("evals/runs/<int:pk>/results/", views.results, name="results"),
    path("evals/runs/<int:pk>/cases/", views.cases, name="cases"),
    path("evals/runs/<int:pk>/stop/", views.stop, name="stop"),
    path("evals/changes/<int:pk>/", views.draft, name="draft"),
    path("evals/changes/<int:pk>/start/", views.start_draft, name="start_draft"),
    path("evals/changes/<int:pk>/hostile/", views.comparison, name="comparison"),
    path("evals/changes/<int:pk>/hostile/start/", views.start_comparison, name="start_comparison"),
    path("evals/cases/<int:pk>/", views.case, name="case"),
]
