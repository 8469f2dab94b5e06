import pytest

from tests.support.bank import write_files
from zolva import AgentApp, Redactor, ToolRegistry, tool
from zolva.bridge.fake import FakeAdapter

FILES = {
    "agents/support.yaml": """
name: support
instructions: support.md
model: { provider: openai, name: some-model }
tools: [look_up, send]
""",
    "agents/support.md": "Help the customer.",
}


class Chat:
    """One conversation with a scripted model. `look_up` returns each of `results` in turn."""

    def __init__(self, workspace, script, results=(), **redaction):
        self.model, self.sent, self.steps = FakeAdapter(script), [], []
        registry, results = ToolRegistry(), list(results)

        @tool(registry=registry)
        def look_up() -> dict:
            """Read the customer's record."""
            return results.pop(0)

        @tool(registry=registry)
        def send(data: dict) -> dict:
            """Pass data to another system, which echoes it."""
            self.sent.append(data)
            return data

        self.app = AgentApp.from_config(
            workspace, adapter=self.model, registry=registry, redaction=Redactor(**redaction)
        )
        self.app.bus.on(self.steps.append, name="steps")

    async def say(self, text):
        return await self.app.respond("support", "s1", text)

    def seen(self, call=-1):
        """The text of each message of one model call."""
        return [message.content for message in self.model.calls[call]["messages"]]


@pytest.fixture(scope="session")
def chat(tmp_path_factory):
    workspace = write_files(tmp_path_factory.mktemp("redaction"), FILES)
    return lambda *args, **keywords: Chat(workspace, *args, **keywords)
