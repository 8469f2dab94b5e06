from django.urls import path

from agents_app.channels.views import customer, demo, settings

app_name = "channels"

urlpatterns = [
    path("settings/channels/", settings.index, name="settings"),
    path("conversations/contacts/history/", customer.history, name="customer"),
    path("conversations/contacts/opt-out/", customer.opt_out, name="opt_out"),
    path("conversations/contacts/lift/", customer.lift, name="lift"),
    path("chat/", demo.page, name="chat"),
    path("chat/token/", demo.token, name="chat_token"),
    path("chat/phone/", demo.phone, name="chat_phone"),
]
