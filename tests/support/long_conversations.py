"""A bank whose tools return a lot, and a provider that takes only so much."""

import json

from tests.support.bank import TOOLS, bank_files
from tests.support.loopback import Reply
from tests.support.providers import MockProvider

LONG_TOOLS = f'''{TOOLS}

@tool
def search(query: str, rows: int) -> dict:
    """Find payments. Each row takes about 90 bytes."""
    ran(f"search {{query}}")
    note = "Receipt sent to shop%d@example.com today"
    found = [{{"id": f"{{query}}-{{n}}", "amount": 1000.25 + n, "note": note % n}} for n in range(rows)]
    return {{"payments": found, "total": rows}}
'''
#: Each API's refusal of a request that is too long.
_REFUSALS = {
    "/chat/completions": {"code": "context_length_exceeded", "message": "Please reduce the length."},
    "/responses": {"code": "context_length_exceeded", "message": "Your input exceeds the context window."},
    "/messages": {"type": "invalid_request_error", "message": "prompt is too long: 9 tokens > 8 maximum"},
}


class SmallProvider(MockProvider):
    """Refuses a body of over `max_bytes`. `refused` has the size of each such body."""

    def __init__(self, script=(), *, max_bytes=32_000, **options):
        super().__init__(script, **options)
        self.max_bytes, self.refused = max_bytes, []

    async def answer(self, request):
        if len(request.body) <= self.max_bytes:
            return await super().answer(request)
        self.refused.append(len(request.body))
        [error] = [error for path, error in _REFUSALS.items() if request.path.endswith(path)]
        return Reply(400, json={"error": error})

    def model_block(self, api="chat", **settings):
        """The `model` of a config file. The provider must have been made with `key=None`."""
        return self.model(api, **settings).model_dump_json(exclude_defaults=True)


def long_bank(model="{ provider: scripted, name: m }", **more):
    """`bank_files`, with a `search` tool for the agent `support`."""
    files = bank_files(model, **more)
    files["agents/support.yaml"] = files["agents/support.yaml"].replace("[get_dues,", "[search, get_dues,")
    return {**files, "tools.py": LONG_TOOLS}


def results_in(messages):
    """The tool results that a model was sent. It fails unless each is JSON inside one whole fence."""
    found = []
    for message in messages:
        if "<tool_result>" in message.content:
            _, inside = message.content.split("<tool_result>\n")
            assert inside.endswith("\n</tool_result>") and inside.count("<") == 1
            found.append(json.loads(inside.removesuffix("\n</tool_result>")))
    return found


def said_in(messages):
    return [message.content for message in messages if message.role == "user"]
