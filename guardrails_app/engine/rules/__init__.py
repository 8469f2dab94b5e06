"""The built-in rules, one to a module. Importing a module registers its rule."""

from guardrails_app.engine.rules.block_contact_frequency import BlockContactFrequency
from guardrails_app.engine.rules.block_outside_window import BlockOutsideWindow
from guardrails_app.engine.rules.block_patterns import BlockPatterns
from guardrails_app.engine.rules.block_phrases import BlockPhrases
from guardrails_app.engine.rules.judged import JudgedRule
from guardrails_app.engine.rules.match_reason import MatchReason
from guardrails_app.engine.rules.max_amount import MaxAmount
from guardrails_app.engine.rules.max_calls import MaxCalls
from guardrails_app.engine.rules.never import Never
from guardrails_app.engine.rules.refuse_topics import RefuseTopics
from guardrails_app.engine.rules.require_approval import RequireApproval
from guardrails_app.engine.rules.require_before import RequireBefore
from guardrails_app.engine.rules.require_disclaimer import RequireDisclaimer
from guardrails_app.engine.rules.require_done import RequireDone
from guardrails_app.engine.rules.require_grounded import RequireGrounded
from guardrails_app.engine.rules.require_identity import RequireIdentity
from guardrails_app.engine.rules.require_source import RequireSource

__all__ = [
    "BlockContactFrequency",
    "BlockOutsideWindow",
    "BlockPatterns",
    "BlockPhrases",
    "JudgedRule",
    "MatchReason",
    "MaxAmount",
    "MaxCalls",
    "Never",
    "RefuseTopics",
    "RequireApproval",
    "RequireBefore",
    "RequireDisclaimer",
    "RequireDone",
    "RequireGrounded",
    "RequireIdentity",
    "RequireSource",
]
