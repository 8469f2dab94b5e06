"""What the console's forms share."""

from django.forms.renderers import TemplatesSetting

from zolva_base.access import AnyView


class Renderer(TemplatesSetting):
    """Makes `{{ form }}` draw the console's own fields."""

    form_template_name = "components/form.html"
    field_template_name = "components/field.html"


def changes_nothing(view: AnyView) -> AnyView:
    """Mark a view whose POST only reads, such as a preview, so that its requests are not recorded."""
    vars(view).update(changes_nothing=True)
    return view
