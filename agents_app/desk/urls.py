from django.urls import path

from agents_app.desk import actions, views

app_name = "desk"

_BUTTONS = ("claim", "reassign", "note", "reply", "resolve", "approve", "deny", "resend")

urlpatterns = [
    path("desk/", views.desk, name="queue"),
    path("desk/parts/queue/", views.queue_part, name="queue_part"),
    path("desk/parts/queue/<slug:ticket_id>/", views.queue_part, name="queue_part"),
    path("desk/parts/ticket/<slug:ticket_id>/", views.ticket_part, name="ticket_part"),
    path("desk/resolve-delivered/", actions.resolve_delivered, name="resolve_delivered"),
    path("desk/take-over/<slug:conversation_id>/", actions.take_over, name="take_over"),
    path("desk/tickets/<slug:ticket_id>/", views.desk, name="ticket"),
    *(path(f"desk/tickets/<slug:ticket_id>/{name}/", getattr(actions, name), name=name) for name in _BUTTONS),
]
