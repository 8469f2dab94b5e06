"""Settings: users and their roles."""

from django.contrib import auth, messages
from django.core.exceptions import BadRequest, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters

from zolva_base.access import actor_of, requires
from zolva_base.paging import paginate
from zolva_base.permissions import Perm
from zolva_site import accounts, lockout
from zolva_site.forms import NewUserForm, PasswordForm, RoleForm, errors_shown_on
from zolva_site.models import User
from zolva_site.roles import Role


@requires(Perm.MANAGE_SETTINGS)
def home(request: HttpRequest) -> HttpResponse:
    return redirect("site:users")


@requires(Perm.MANAGE_SETTINGS)
def index(request: HttpRequest) -> HttpResponse:
    users = User.objects.filter(username__icontains=request.GET.get("q", "").strip())
    if role := request.GET.get("role"):
        users = users.filter(role=role)
    page = paginate(request, users, ("username",))
    locked = lockout.locked_names([user.username for user in page])
    return render(request, "zolva_site/users.html", {"page": page, "locked": locked, "roles": Role.choices})


@requires(Perm.MANAGE_SETTINGS)
@sensitive_post_parameters()
def create(request: HttpRequest) -> HttpResponse:
    form = NewUserForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_shown_on(form):
            user = accounts.create_user(**form.cleaned_data, actor=actor_of(request))
            messages.success(request, _("%s can now sign in.") % user.username)
            return redirect("site:users")
    return render(request, "zolva_site/user_new.html", {"form": form})


@requires(Perm.MANAGE_SETTINGS)
@sensitive_post_parameters()
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    action = request.POST.get("action")
    role_form = RoleForm(request.POST if action == "role" else None, initial={"role": user.role})
    password_form = PasswordForm(request.POST if action == "password" else None)
    if role_form.is_valid():
        with errors_shown_on(role_form):
            accounts.set_role(user=user, role=role_form.cleaned_data["role"], actor=actor_of(request))
            return _done(request, user, _("The role of %s is saved."))
    elif password_form.is_valid():
        with errors_shown_on(password_form):
            accounts.set_password(user=user, **password_form.cleaned_data, actor=actor_of(request))
            auth.update_session_auth_hash(request, user)
            return _done(request, user, _("%s has a new password, and is signed out elsewhere."))
    elif request.method == "POST" and action not in ("role", "password"):
        try:
            return _done(request, user, _change_access(user, action, actor_of(request)))
        except ValidationError as error:
            messages.error(request, " ".join(error.messages))
    context = {
        "person": user,
        "locked": lockout.locked_names([user.username]),
        "role_form": role_form,
        "password_form": password_form,
    }
    return render(request, "zolva_site/user.html", context)


def _change_access(user: User, action: str | None, actor: str) -> str:
    if action == "unlock":
        accounts.unlock(user=user, actor=actor)
    elif action in ("deactivate", "reactivate"):
        accounts.set_active(user=user, active=action == "reactivate", actor=actor)
    else:
        raise BadRequest(_("The form names no action."))
    return _("%s can sign in again.") if user.is_active else _("%s is deactivated.")


def _done(request: HttpRequest, user: User, message: str) -> HttpResponse:
    messages.success(request, message % user.username)
    lost_access_to_settings = user == request.user and not user.has_perm(Perm.MANAGE_SETTINGS)
    return redirect("site:overview") if lost_access_to_settings else redirect("site:user", user.pk)
