"""The live release's articles."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from zolva_base.access import requires
from zolva_base.permissions import Perm


@requires(Perm.VIEW_KNOWLEDGE)
def index(request: HttpRequest, **_which: str) -> HttpResponse:
    return render(request, "knowledge/base.html")
