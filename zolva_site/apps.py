from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Perm
from zolva_base.screens import Screen, Tab, Widget


class SiteConfig(AppConfig):
    name = "zolva_site"

    screens = [
        Screen("overview", _("Overview"), "site:overview", Perm.VIEW_OVERVIEW),
        Screen("settings", _("Settings"), "site:settings", Perm.MANAGE_SETTINGS),
    ]
    header_widgets = [Widget("zolva_site/stand_in.html", "zolva_site.views.overview.stand_in", order=10)]
    settings_tabs = [Tab(_("Users"), "site:users", order=10), Tab(_("API keys"), "site:keys", order=20)]

    def ready(self) -> None:
        from agents_app.conversations import hooks
        from agents_app.server import background
        from audit_app import registry
        from zolva_base import bearer
        from zolva_site import keys, metrics, monitoring, sqlite_write_lock, submissions

        bearer.set_key_store(keys)
        connection_created.connect(sqlite_write_lock.install)
        hooks.turn_hooks.register("metrics", hooks.TurnHooks(after_commit=metrics.count))
        monitoring.install()
        background.every(60, "submissions", submissions.clear_expired)
        registry.register_step_sentences(
            {
                "sign_in": _("{actor} signed in"),
                "sign_in_failed": _("A sign-in as {name} failed"),
                "sign_out": _("{actor} signed out"),
                "session_timed_out": _("{actor} was signed out after being idle"),
                "user_created": _("{actor} created the user {name} with the role {role}"),
                "user_role_changed": _("{actor} changed the role of {name} from {previous} to {role}"),
                "user_deactivated": _("{actor} deactivated the user {name}"),
                "user_reactivated": _("{actor} reactivated the user {name}"),
                "user_without_group": _("{name} was refused and signed out: no group gives them a role"),
                "user_locked_out": _("{name} was locked out after too many failed sign-ins"),
                "user_unlocked": _("{actor} unlocked the user {name}"),
                "password_changed": _("{actor} set a new password for {name}"),
                "backup_started": _("{actor} started a backup"),
                "backup_restored": _("{actor} restored the backup that was taken at {taken_at}"),
                "database_moved": _("{actor} moved the database from SQLite to PostgreSQL"),
                "api_key_created": _("{actor} created the API key {name}"),
                "api_key_rotated": _("{actor} rotated the API key {name}"),
                "api_key_revoked": _("{actor} revoked the API key {name}"),
            }
        )
