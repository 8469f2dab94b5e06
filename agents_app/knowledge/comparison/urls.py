from django.urls import path

from agents_app.knowledge.comparison import views

app_name = "past_questions"
urlpatterns = [
    path("<int:draft_id>/questions/", views.panel, name="panel"),
    path("questions/<int:comparison_id>/<slug:kind>/", views.examples, name="examples"),
]
