"""A toy kind of file, whole in one module: `notices.yaml` lists words that hold a conversation for staff."""

from pydantic import Field

from agents_app.engine.bus import Verdict
from agents_app.engine.config import Section, Text, Url
from agents_app.engine.file_kinds import RootFileKind, Sentence, missing_from
from agents_app.engine.tools import ToolRegistry


class Notices(Section):
    banner: Text = Field(default="All is well.", title="Banner")
    stop_words: list[Text] = Field(default_factory=list, title="Words for staff")
    feed: Url | None = Field(default=None, title="Feed")


def _banner_tool(text):
    def read_banner() -> str:
        """Today's notice."""
        return text

    registry = ToolRegistry()
    registry.register(read_banner)
    return registry["read_banner"]


class NoticesKind(RootFileKind):
    def load(self, loaded):
        spec = super().load(loaded)
        if spec.path:
            loaded.add_tool(_banner_tool("Not built yet."))
        return spec

    def safety_changes(self, before, after):
        old, new = (spec.settings.stop_words if spec.settings else [] for spec in (before, after))
        for word in missing_from(new, old):
            yield Sentence(before.path, f"“{word}” no longer goes to staff.")

    def build(self, spec, builder):
        if (notices := spec.settings) is None:
            return None

        def hold(step):
            if step.type == "user_msg" and any(word in step.data["text"] for word in notices.stop_words):
                return Verdict(allow=False, reason="A word for staff.")
            return None

        builder.add_hook(lambda bus: bus.on(hold))
        builder.add_tool(_banner_tool(notices.banner))
        return notices


NOTICES = NoticesKind("notices", "Notices", Notices)
