"""The shape of an agent's file and of `zolva.yaml`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from agents_app.engine.config.fields import (
    NOT_SECRET,
    Count,
    EnvSection,
    HeaderName,
    HeaderValue,
    Number,
    Section,
    Text,
    Url,
    matching,
)
from agents_app.engine.config.knowledge_schema import KnowledgeSettings
from agents_app.engine.config.problems import quoted
from agents_app.engine.languages import ByLanguage, LanguageTag
from agents_app.engine.languages.notices import standard_text

__all__ = [
    "BLOCKED_MESSAGE",
    "HANDOFF_TOOL",
    "HUMAN",
    "AgentConfig",
    "BackendConfig",
    "Deadlines",
    "HandoverSettings",
    "ModelConfig",
    "ModuleName",
    "NoticeText",
    "RetentionSettings",
    "ScorecardSettings",
    "Section",
    "ToolEntry",
    "Wording",
    "WorkspaceSettings",
    "request_tokens",
]

AGENT_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
HUMAN = "human-escalation"
HANDOFF_TOOL = "handoff"
#: The default wording that a customer gets when the conversation is handed over to a person.
BLOCKED_MESSAGE = standard_text("handover")
MINUTES_IN_A_YEAR = 365 * 24 * 60
#: Anthropic's API requires `max_tokens`, and thinking counts against it.
ANTHROPIC_MAX_TOKENS = 8192
#: Without `max_tokens`, a quarter of the context window is kept for the reply, up to this many tokens.
USUAL_REPLY_TOKENS = 4096
#: The least that `context_tokens` may leave for a request.
MIN_REQUEST_TOKENS = 500


AgentName = Annotated[
    str,
    matching(
        AGENT_NAME,
        "must be 1 to 64 letters, digits, dots, - or _, and begin with a letter or a digit.",
    ),
]
ToolName = Annotated[str, matching(r"[A-Za-z0-9_-]{1,64}", "must be 1 to 64 letters, digits, - or _.")]
ModuleName = Annotated[
    str, matching(r"(?!.*\.py$)[^\W\d]\w*(\.[^\W\d]\w*)*", "must be a module's name, such as mybank.rules.")
]
Minutes = Annotated[Count, Field(gt=0, le=MINUTES_IN_A_YEAR)]
#: Who must agree to a call before it runs: a member of staff, or the customer.
Confirm = Literal["human", "customer"]
#: One text, or a text for each language.
NoticeText = ByLanguage[Text]


class ModelConfig(EnvSection):
    """A model, and how to reach it."""

    provider: Text = Field(description="openai, anthropic, or the name of a registered adapter.")
    name: Text = Field(description="The model's name, as its provider spells it.")
    base_url: Url | None = Field(default=None, description="A gateway to use in place of the provider.")
    api_key: HeaderValue | None = Field(
        default=None,
        repr=False,
        description="An ${ENV:VAR} reference. By default OPENAI_API_KEY or ANTHROPIC_API_KEY is read.",
    )
    api: Literal["chat", "responses"] | None = Field(
        default=None, description="Which OpenAI API to speak: chat with a base_url, else responses."
    )
    timeout: Annotated[Number, Field(gt=0)] | None = Field(
        default=None, description="Seconds to wait for one request."
    )
    max_tokens: Annotated[Count, Field(gt=0)] | None = Field(
        default=None, description="The most tokens that one reply may use."
    )
    context_tokens: Annotated[Count, Field(ge=1000)] | None = Field(
        default=None,
        title="context window in tokens",
        description="The most tokens for a request and its reply together. History is shortened to fit.",
    )
    headers: dict[HeaderName, HeaderValue] = Field(
        default_factory=dict, repr=False, description="HTTP headers added to each request."
    )
    extra_body: dict[str, Any] = Field(
        default_factory=dict, repr=False, description="Fields added to each request, such as temperature."
    )

    @model_validator(mode="after")
    def _leaves_room_for_a_request(self) -> Self:
        room = request_tokens(self)
        if self.context_tokens and room is not None and room < MIN_REQUEST_TOKENS:
            raise ValueError(
                f'keeps {self.context_tokens - room:,} tokens for the reply, so "context_tokens" must be at '
                f'least {MIN_REQUEST_TOKENS} more than that. Raise it, or set a lower "max_tokens".'
            )
        return self


def request_tokens(model: ModelConfig | None) -> int | None:
    """What `context_tokens` leaves for a request, after room for the reply. None if it is not set."""
    if model is None or model.context_tokens is None:
        return None
    usual = min(USUAL_REPLY_TOKENS, model.context_tokens // 4)
    default = ANTHROPIC_MAX_TOKENS if model.provider == "anthropic" else usual
    return model.context_tokens - (model.max_tokens or default)


class ToolEntry(Section):
    """A tool, with conditions on its use."""

    name: ToolName = Field(description="The tool's name.")
    confirm: Confirm | None = Field(
        default=None, description="Who must agree to each call: human for a member of staff, or customer."
    )


class Wording(Section):
    """What the platform itself says to a customer."""

    handover: NoticeText = Field(
        default=BLOCKED_MESSAGE, description="When the conversation passes to a person."
    )
    blocked: NoticeText = Field(
        default=standard_text("blocked"),
        description="When a rule blocks a message without passing it to a person.",
    )
    with_human: NoticeText = Field(
        default=standard_text("with_human"),
        description="When the customer writes while a person has the conversation.",
    )
    awaiting_approval: NoticeText = Field(
        default=standard_text("awaiting_approval"),
        description="When a tool call waits for a person's approval.",
    )
    ai_disclosure: NoticeText | None = Field(
        default=None, description="Tells the customer that an AI is answering. Said only if set."
    )
    confirm: NoticeText = Field(
        default=standard_text("confirm"), description="Follows a call that the customer is asked to confirm."
    )
    already_done: NoticeText = Field(
        default=standard_text("already_done"),
        description="Added if the same call has already been made in the conversation.",
    )
    separate_request: NoticeText = Field(
        default=standard_text("separate_request"),
        description="Comes before a confirmation that directly follows the yes to another call.",
    )
    question_closed: NoticeText = Field(
        default=standard_text("question_closed"),
        description="When the customer presses a button whose question is over.",
    )
    label_yes: NoticeText = Field(
        default=standard_text("label_yes"), description="The button that confirms a call."
    )
    label_no: NoticeText = Field(
        default=standard_text("label_no"), description="The button that declines a call."
    )
    label_continue: NoticeText = Field(
        default=standard_text("label_continue"),
        description="The button that goes on with a procedure after a side question.",
    )


class AgentConfig(Section):
    """One agent's configuration: its instructions, model, tools and policy."""

    name: AgentName = Field(description="Names the agent in URLs, handoffs, cohorts and the audit log.")
    #: In a file, the path of the Markdown. Once loaded, the Markdown itself.
    instructions: str = Field(description="The path of the Markdown file that instructs the agent.")
    model: ModelConfig = Field(description="The model that answers.")
    tools: list[ToolName | ToolEntry] = Field(
        default_factory=list, description="The only tools that the agent may call."
    )
    #: Once loaded, paths from the workspace's root.
    procedures: list[Text] = Field(
        default_factory=list, description="The paths of the procedures that the agent may start."
    )
    #: Once loaded, paths from the workspace's root.
    knowledge: list[Text] = Field(
        default_factory=list, description="The folders of the articles that the agent may search."
    )
    bind: Annotated[dict[str, Literal["customer_ref", "session_id"]], NOT_SECRET] = Field(
        default_factory=dict,
        description="Tool parameters filled from the verified identity. The model never sees them.",
    )
    handoffs: list[str] = Field(
        default_factory=list, description=f"Agents it may pass the conversation to, and {HUMAN} for a person."
    )
    #: Once loaded, a path from the workspace's root.
    guardrails: Text | None = Field(default=None, description="The path of the agent's policy.")
    #: Once loaded, a path from the workspace's root.
    evals: Text | None = Field(default=None, description="The path of a cohort, or of a folder of cohorts.")
    messages: Wording = Field(default_factory=Wording, description="What the platform says to a customer.")

    @property
    def tool_names(self) -> list[str]:
        """The names of the tools that the agent may call."""
        return [entry if isinstance(entry, str) else entry.name for entry in self.tools]

    @property
    def needs_approval(self) -> set[str]:
        """The names of the tools that have `confirm: human`."""
        return {name for name, who in self.confirms.items() if who == "human"}

    @property
    def confirms(self) -> dict[str, Confirm]:
        """Who must agree to a call, by the name of each tool that has `confirm`."""
        return {
            each.name: each.confirm for each in self.tools if isinstance(each, ToolEntry) and each.confirm
        }


class BackendConfig(EnvSection):
    """Somewhere to send each ticket."""

    type: Text = Field(description="log, webhook, or the name of a registered backend.")
    url: Url | None = Field(default=None, description="Where a webhook backend posts.")
    secret: str | None = Field(
        default=None,
        repr=False,
        description="An ${ENV:VAR} reference to the signing secret. Default: ZOLVA_HANDOVER_SECRET.",
    )
    options: dict[str, Any] = Field(
        default_factory=dict, repr=False, description="Settings of a registered backend."
    )

    @model_validator(mode="after")
    def _settings_suit_the_type(self) -> Self:
        if self.type == "webhook" and not self.url:
            raise ValueError('needs a "url", since its type is webhook.')
        unused_keys = {"log": ("url", "secret", "options"), "webhook": ("options",)}
        for key in unused_keys.get(self.type, ()):
            if getattr(self, key):
                raise ValueError(f"cannot have {quoted(key)}, since its type is {self.type}.")
        return self


class Deadlines(Section):
    """How long a ticket may wait, in minutes."""

    urgent: Minutes = Field(default=15, description="Minutes until an urgent ticket is overdue.")
    high: Minutes = Field(default=60, description="Minutes until a high-priority ticket is overdue.")
    normal: Minutes = Field(default=240, description="Minutes until any other ticket is overdue.")
    approval: Minutes = Field(default=1440, description="Minutes until an undecided approval expires.")


class HandoverSettings(Section):
    """How conversations reach a person."""

    backends: list[BackendConfig] = Field(default_factory=list, description="Where tickets are sent.")
    deadlines: Deadlines = Field(default_factory=Deadlines, description="How long a ticket may wait.")
    phrases: ByLanguage[list[Text]] | None = Field(
        default=None, description="Replaces the built-in phrases with which a customer asks for a person."
    )
    extra_phrases: ByLanguage[list[Text]] = Field(default_factory=list, description="Adds to those phrases.")


class ConfirmationSettings(Section):
    """How a customer confirms a call."""

    minutes: Annotated[Count, Field(gt=0, le=24 * 60)] = Field(
        default=5, description="Minutes for which a customer's yes is accepted."
    )


class IdentitySettings(Section):
    """How a customer is verified in a conversation."""

    strong_minutes: Annotated[Count, Field(gt=0, le=24 * 60)] = Field(
        default=10, description="Minutes for which a strong verification lasts. It is basic after that."
    )
    attempts: Annotated[Count, Field(gt=0, le=20)] = Field(
        default=3, description="The number of failed attempts at which the customer goes to a person."
    )
    window_minutes: Annotated[Count, Field(gt=0, le=7 * 24 * 60)] = Field(
        default=60, description="Minutes for which a failed attempt counts."
    )


class ScorecardSettings(Section):
    """How the scorecard counts."""

    recontact_days: Annotated[Count, Field(gt=0, le=365)] = Field(
        default=7, description="A customer who returns within this many days was not resolved."
    )


class RetentionSettings(Section):
    """How long personal data is kept."""

    conversations_days: Annotated[Count, Field(gt=0, le=36500)] | None = Field(
        default=None, description="Days after which a conversation is erased. By default, never."
    )


class WorkspaceSettings(Section):
    """`zolva.yaml`: the settings for every agent in a workspace."""

    judge: ModelConfig | None = Field(default=None, description="The model for judged rules and graders.")
    redaction: Text | None = Field(default=None, description="The path of the redaction file.")
    plugins: list[ModuleName] = Field(
        default_factory=list,
        description="Modules to import, which register tools, rules, adapters, backends and hooks.",
    )
    languages: list[LanguageTag] = Field(
        default_factory=list,
        description="The languages that customers write in, as tags such as en. The first is the default.",
    )
    use: list[Text] = Field(
        default_factory=list, description="The optional kinds of file to read. Any other is ignored."
    )
    handover: HandoverSettings = Field(
        default_factory=HandoverSettings, description="How conversations reach a person."
    )
    confirmations: ConfirmationSettings = Field(
        default_factory=ConfirmationSettings, description="How a customer confirms a call."
    )
    identity: IdentitySettings = Field(
        default_factory=IdentitySettings, description="How a customer is verified in a conversation."
    )
    knowledge: KnowledgeSettings = Field(
        default_factory=KnowledgeSettings, description="How articles are searched."
    )
    scorecard: ScorecardSettings = Field(
        default_factory=ScorecardSettings, description="How the scorecard counts."
    )
    retention: RetentionSettings = Field(
        default_factory=RetentionSettings, description="How long personal data is kept."
    )
