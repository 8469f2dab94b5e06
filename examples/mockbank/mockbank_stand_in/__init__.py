"""A rule-based stand-in for a language model, so that Mockbank runs with no key.

It matches keywords and understands nothing. It is an ordinary adapter: it sees only what a model would see,
and its calls and replies go through the same tools, rules and audit log.
"""

from collections.abc import Sequence

from mockbank_stand_in import agent, grader, judge, persona
from zolva.bridge import LLMResponse, Message, ToolCall, ToolSpec, register_adapter

#: The part to play, by how the system prompt begins. Any other prompt is an agent's instructions.
ROLES = {
    "You are a compliance judge": judge.reply,
    "You are an evaluation judge": grader.reply,
    "You are playing a bank customer": persona.reply,
}


class StandIn:
    #: Tells the console to say that no real model is answering.
    stand_in = True

    async def complete(
        self, *, model: str, system: str, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()
    ) -> LLMResponse:
        for opening, play in ROLES.items():
            if system.startswith(opening):
                return LLMResponse(text=play(system, "\n\n".join(message.content for message in messages)))
        if len(tools) == 1 and messages[0].content == f"Call the tool {tools[0].name}.":  # `zolva doctor`
            if len(messages) == 1:
                return LLMResponse(text="", tool_calls=[ToolCall(id="1", name=tools[0].name)])
            return LLMResponse(text="Done.", tool_calls=[])
        return agent.reply(system, messages, tools)


register_adapter("stand-in", StandIn)
