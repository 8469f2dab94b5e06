"""Settings: API keys. A new token goes straight into the response, and is never put in the session."""

from datetime import timedelta

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from zolva_base.access import actor_of, requires
from zolva_base.paging import paginate
from zolva_base.permissions import Perm
from zolva_site import keys
from zolva_site.forms import NewKeyForm, RotateForm, errors_shown_on
from zolva_site.models import ApiKey


@requires(Perm.MANAGE_SETTINGS)
def index(request: HttpRequest) -> HttpResponse:
    shown = ApiKey.objects.all() if request.GET.get("show") == "all" else keys.live_keys()
    page = paginate(request, shown.filter(name__icontains=request.GET.get("q", "").strip()))
    return render(request, "zolva_site/keys.html", {"page": page})


@requires(Perm.MANAGE_SETTINGS)
def create(request: HttpRequest) -> HttpResponse:
    form = NewKeyForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_shown_on(form):
            issued = keys.create_key(**form.cleaned_data, actor=actor_of(request))
            return render(request, "zolva_site/key_issued.html", {"issued": issued})
    return render(request, "zolva_site/key_form.html", {"form": form})


@requires(Perm.MANAGE_SETTINGS)
def rotate(request: HttpRequest, pk: int) -> HttpResponse:
    key = get_object_or_404(ApiKey, pk=pk)
    form = RotateForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_shown_on(form):
            grace = timedelta(hours=form.cleaned_data["hours"])
            issued = keys.rotate_key(key=key, grace=grace, actor=actor_of(request))
            return render(request, "zolva_site/key_issued.html", {"issued": issued})
    return render(request, "zolva_site/key_form.html", {"form": form, "key": key})


@requires(Perm.MANAGE_SETTINGS)
@require_POST
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    key = get_object_or_404(ApiKey, pk=pk)
    keys.revoke_key(key=key, actor=actor_of(request))
    messages.success(request, _("The key %s is revoked.") % key.name)
    return redirect("site:keys")
