from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Perm
from zolva_base.screens import Screen, Tab, Widget


class AuditConfig(AppConfig):
    name = "audit_app"
    verbose_name = _("Audit")

    screens = [Screen("audit", _("Audit"), "audit:activity", Perm.VIEW_AUDIT)]
    header_widgets = [Widget("audit_app/badge.html", "audit_app.views.badge_context")]
    audit_tabs = [
        Tab(_("Activity"), "audit:activity", order=10, permission=Perm.VIEW_AUDIT),
        Tab(_("Integrity"), "audit:integrity", order=20, permission=Perm.VIEW_AUDIT),
        Tab(_("Evidence"), "audit:evidence", order=30, permission=Perm.EXPORT_EVIDENCE),
        Tab(_("Compliance"), "audit:compliance", order=40, permission=Perm.VIEW_AUDIT),
        Tab(_("Privacy"), "audit:privacy", order=50, permission=Perm.VIEW_AUDIT),
    ]
    conversation_panels = [
        Widget("audit_app/panel.html", "audit_app.evidence.views.conversation_panel", Perm.VIEW_AUDIT, 200)
    ]

    def ready(self) -> None:
        from audit_app import registry
        from audit_app.evidence.services import erase_packs

        registry.register_personal_data(
            registry.PersonalDataStore(
                "evidence_packs", _("Evidence packs"), erase=erase_packs, models=("audit_app.EvidencePack",)
            )
        )
