"""One file's editor: its form and its text, and saving either over what others saved meanwhile."""

import copy
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from agents_app.engine.channels import agent_channels
from agents_app.engine.config import (
    ConfigError,
    Problem,
    Problems,
    is_markdown,
    normalise_text,
    parse_document,
)
from agents_app.engine.file_kinds.agents import AGENTS
from agents_app.releases import drafts, generic_editor, hooks, release_files
from agents_app.releases.errors import ChangeRefused, EditConflict, NeedsAdmin
from agents_app.releases.models import Draft
from agents_app.releases.selectors import is_author
from agents_app.releases.views import conflicts
from agents_app.releases.views.shared import (
    draft_or_404,
    draft_page,
    file_url,
    findings,
    may_connect,
    may_edit,
)
from zolva_base.access import actor_of, requires
from zolva_base.encryption import clean_text
from zolva_base.permissions import Perm
from zolva_base.text import actor as name_of

logger = logging.getLogger(__name__)


@requires(Perm.VIEW_CONFIG, post=Perm.EDIT_CONFIG)
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    page = _Page(request, draft_or_404(pk))
    return page.save() if request.method == "POST" else page.show()


class _Page:
    """One request to the editor. `seen` is the hash of the version of the file that the user opened.

    A form names rules and cases by position, so it is applied to that version. The result is then merged
    with the newest.
    """

    def __init__(self, request: HttpRequest, draft: Draft) -> None:
        self.request, self.draft, self.path = request, draft, request.GET.get("path", "")
        self.base, self.files = drafts.base_workspace(draft), drafts.workspace(draft)
        self.current = drafts.version(self.files, self.path)
        is_post = request.method == "POST"
        self.seen = clean_text(request.POST.get("seen", ""))[:64] if is_post else self.current
        file = release_files.files_of(self.files).get(self.path) or release_files.files_of(self.base).get(
            self.path
        )
        if file is None and not any(self.path in event.paths for event in draft.events.all()):
            raise Http404
        # With no file, it was added in this draft and has since been removed.
        self.file = file or release_files.ReleaseFile(self.path)
        #: None if the file did not exist, or if erasure has changed that version since.
        self.opened = self.files.get(self.path)
        if self.seen != self.current:
            self.opened = drafts.text_at(draft, self.path, self.seen)
        self.action = request.POST.get("_do")

    def save(self) -> HttpResponse:
        text = normalise_text(self.request.POST.get("text", "")) if self.action == "text" else None
        try:
            changes = self.changes(text)
            if not isinstance(changes, hooks.Edits):
                return self.show(form=changes, status=422)
            saved = drafts.save_files(
                draft=self.draft,
                changes=changes.files,
                seen={self.path: self.seen},
                overrule=self.request.POST.get("overrule", "").split(),
                actor=actor_of(self.request),
                may_connect=may_connect(self.request),
            )
        except EditConflict as error:
            return self.show_conflict(error, text)
        except (ConfigError, NeedsAdmin) as error:
            return self.show_refusal(error.problems, text, 422)
        except ChangeRefused as error:
            return self.show_refusal([Problem("", None, str(error))], text, 409)
        is_removed = self.path not in saved.release.manifest
        if saved.revision == self.draft.revision:
            messages.info(self.request, _("Nothing was different, so nothing was saved."))
        elif is_removed:
            messages.success(
                self.request, _("%(file)s is removed from the draft.") % {"file": self.file.title}
            )
        else:
            messages.success(self.request, self.saved_message())
        if is_removed:
            return redirect("changes:files", saved.pk)
        return redirect(file_url(saved, self.path, **changes.query))

    def saved_message(self) -> str:
        if self.seen == self.current or self.request.POST.get("overrule"):
            return _("Saved in the draft. Customers see it only once it is published.")
        merged = _("Saved in the draft. %(who)s edited this file meanwhile, and both edits are kept.")
        return merged % {"who": self.last_editor(self.draft)}

    def changes(self, text: str | None) -> hooks.Edits | Mapping[str, Any]:
        """What to save or, for a form that has errors, its template's context."""
        if self.action == "text":
            return hooks.Edits({self.path: text})
        if self.action in ("revert", "remove"):
            text = self.base.get(self.path) if self.action == "revert" else None
            return hooks.Edits({self.path: text, **self.channel_edits(text), **self.reset_edits(text)})
        if self.opened is None:
            raise EditConflict(self.path)
        if (editor := self.editor_for(self.opened)) is None:
            raise ChangeRefused(_("This file has no form. Edit its text."))
        result = editor.handle(self.request, self.open_file(self.opened))
        return hooks.Edits({self.path: result}) if isinstance(result, str) else result

    def channel_edits(self, text: str | None) -> dict[str, str]:
        """Removing an agent's file takes it off its channels, and restoring the file puts it back."""
        if self.file.kind is not AGENTS or not self.file.agents:
            return {}
        agent = self.file.agents[0]
        declared = agent_channels.declared_channels(self.files)
        earlier = [name for name in agent_channels.channels_of(self.base, agent) if name in declared]
        if text is None or (not earlier and agent_channels.channels_of(self.files, agent)):
            return agent_channels.without_agent(self.files, agent)
        return agent_channels.with_channels(self.files, agent, earlier)

    def reset_edits(self, text: str | None) -> Mapping[str, str]:
        editor = hooks.editors.entries.get(self.file.kind.name) if self.file.kind else None
        return editor.on_reset(self.base, self.files, self.path, text) if editor and editor.on_reset else {}

    def show_refusal(self, problems: list[Problem], text: str | None, status: int) -> HttpResponse:
        return self.show(text=text, form=self.typed_form(), problems=problems, refused=True, status=status)

    def show_conflict(self, error: EditConflict, text: str | None) -> HttpResponse:
        """Save nothing, and show the user's own input again below the other person's edit."""
        draft = draft_or_404(self.draft.pk)
        self.files = drafts.workspace(draft)
        self.current = drafts.version(self.files, self.path)
        conflict, who = error.conflict, self.last_editor(draft)
        form = self.typed_form() if conflict else None
        if text is not None:
            self.seen = self.current
            text = conflict.take("mine") if conflict else text
        clashes = conflict.merged.clashes if conflict else ()
        typed_in = "text" if text is not None else ""
        notice = {
            "who": who,
            "removed": self.path not in self.files,
            "typed_in": typed_in or ("form" if form else ""),
            **conflicts.describe(clashes, who, form or {}),
        }
        overrule = [clash.mark for clash in clashes]
        return self.show(text=text, form=form, overrule=overrule, conflict=notice, status=409)

    def last_editor(self, draft: Draft) -> str:
        events = draft.events.filter(revision__lte=draft.revision).order_by("-pk")
        changed = (e for e in events if self.path in e.paths or e.kind == drafts.Kind.CARRIED)
        return name_of(next(changed, events[0]).actor)

    def editor_for(self, text: str | None) -> hooks.Editor | None:
        if text is None or (kind := self.file.kind) is None:
            return None
        if is_markdown(self.path):
            # A kind with a schema may claim the Markdown beside its files, but its form is not for that.
            return hooks.editors.entries.get(kind.name) if kind.json_schema() is None else None
        if not parse_document(self.path, text, Problems()):
            return None
        if editor := hooks.editors.entries.get(kind.name):
            return editor
        return generic_editor.editor_for(kind.form_model) if kind.form_model else None

    def open_file(self, text: str) -> hooks.OpenFile:
        return hooks.OpenFile(self.draft, self.files, self.path, text, file_url(self.draft, self.path))

    def blank_form(self, editor: hooks.Editor, text: str) -> Mapping[str, Any]:
        request = copy.copy(self.request)
        request.method, request.POST = "GET", QueryDict()
        context = editor.handle(request, self.open_file(text))
        return {} if isinstance(context, str | hooks.Edits) else context

    def typed_form(self) -> Mapping[str, Any] | None:
        """The context of the form that was sent, holding what was typed. None if no form was."""
        if self.action or self.opened is None or (editor := self.editor_for(self.opened)) is None:
            return None
        try:
            context = self.blank_form(editor, self.opened)
        except ConfigError:  # the very error that is being reported
            return None
        conflicts.refill(context, self.request.POST)
        return context

    def form_html(self, editor: hooks.Editor, form: Mapping[str, Any] | None, overrule: str) -> str:
        """A form that fails must not keep anyone from correcting the file's text."""
        text = (self.files.get(self.path) if form is None else self.opened) or ""
        shared = {
            "file": self.open_file(text),
            "seen": self.current if form is None else self.seen,
            "overrule": "" if form is None else overrule,
            "editable": may_edit(self.request, self.draft),
        }
        try:
            shown = self.blank_form(editor, text) if form is None else form
            return render_to_string(editor.template, {"draft": self.draft, **shown, **shared}, self.request)
        except Exception:
            logger.exception("%s could not be shown", editor.template)
            return render_to_string("components/unavailable.html")

    def show(
        self,
        *,
        text: str | None = None,
        form: Mapping[str, Any] | None = None,
        overrule: Sequence[str] = (),
        problems: list[Problem] | None = None,
        status: int = 200,
        **more: Any,
    ) -> HttpResponse:
        """`text` and `form` are what was typed and not saved. All else shows the newest version."""
        newest = self.files.get(self.path)
        editor = self.editor_for(newest if form is None else self.opened) if text is None else None
        found = Problems()
        if problems is None and text is None and self.draft.is_open:
            found = drafts.problems_in(self.files)
        accepted = " ".join([*self.request.POST.get("overrule", "").split(), *overrule])
        context = {
            **findings(self.path, found.errors if problems is None else problems, found.warnings),
            "path": self.path,
            "about": self.file,
            "is_author": is_author(self.draft, actor_of(self.request)),
            "text": (newest or "") if text is None else text,
            "seen": self.current if text is None else self.seen,
            "markdown": is_markdown(self.path),
            "unsaved": text is not None,
            "removed": newest is None and text is None and form is None,
            "differs": self.path in self.base and self.base[self.path] != newest,
            "editor": editor,
            "editor_html": self.form_html(editor, form, accepted) if editor else "",
            **more,
        }
        return draft_page(self.request, self.draft, "file", "files", context, status)
