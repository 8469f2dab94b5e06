from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Perm
from zolva_base.screens import Screen


class ProceduresConfig(AppConfig):
    name = "agents_app.procedures"

    screens = [Screen("procedures", _("Procedures"), "procedures:list", Perm.VIEW_CONFIG)]
