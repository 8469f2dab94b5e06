"""Settings: the channels and their health."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agents_app.channels import health
from agents_app.channels.configured import channels_for_console
from zolva_base.access import requires
from zolva_base.permissions import Perm


@requires(Perm.MANAGE_SETTINGS)
def index(request: HttpRequest) -> HttpResponse:
    channels = channels_for_console()
    context = {
        "reports": health.reports(channels),
        "orphans": health.orphans(channels),
        "public_url": settings.ZOLVA_PUBLIC_URL,
    }
    return render(request, "channels/settings.html", context)
