from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Perm
from zolva_base.screens import Screen


class GuardrailsConfig(AppConfig):
    name = "guardrails_app"
    screens = [Screen("policies", _("Policies"), "guardrails:policies", Perm.VIEW_CONFIG)]

    def ready(self) -> None:
        from agents_app.conversations import hooks
        from audit_app import registry
        from guardrails_app import changes, privacy, projection
        from guardrails_app.engine.guardrails import SECTION_OF
        from guardrails_app.stores import OrmContactLedger

        hooks.rule_stores.register("contacts", OrmContactLedger())
        registry.register_step_projection(projection.store_firings, types=SECTION_OF)
        registry.register_header_projection(projection.count_firings, types=SECTION_OF)
        registry.register_personal_data(
            registry.PersonalDataStore(
                name="contacts",
                label=_("Contact history"),
                erase=privacy.erase_contacts,
                models=("guardrails_app.ContactRecord",),
                sessions=privacy.contact_sessions,
                evidence=privacy.contact_evidence,
            )
        )
        registry.register_personal_data(
            registry.PersonalDataStore(
                name="violations",
                label=_("Violations"),
                erase=privacy.erase_firings,
                models=("guardrails_app.Firing",),
            )
        )
        registry.register_personal_data(
            registry.PersonalDataStore(
                name="preview_examples",
                label=_("Examples in impact previews"),
                erase=privacy.erase_preview_hits,
                models=("guardrails_app.PreviewHit",),
            )
        )
        changes.register()
