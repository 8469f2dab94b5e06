from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Perm
from zolva_base.screens import Screen


class KnowledgeConfig(AppConfig):
    name = "agents_app.knowledge"

    screens = [Screen("knowledge", _("Knowledge"), "knowledge:list", Perm.VIEW_KNOWLEDGE)]
