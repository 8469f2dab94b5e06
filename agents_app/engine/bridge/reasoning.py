"""Separates a model's answer from reasoning that its server left in the same text."""

import re

from pydantic_core import from_json

_THOUGHT = "think|thinking|thought|reasoning|analysis|scratchpad|seed:think"
_THOUGHT_BEGINS = re.compile(
    rf"<(?:{_THOUGHT})>|\[THINK\]|◁think▷|<\|START_THINKING\|>|<\|channel>", re.IGNORECASE
)
_THOUGHT_ENDS = re.compile(
    rf"</(?:{_THOUGHT})>|\[/THINK\]|◁/think▷|<\|END_THINKING\|>|<channel\|>", re.IGNORECASE
)
_ANSWER_BEGINS = re.compile(r"<(?:final|final_answer|answer)>|<\|START_RESPONSE\|>", re.IGNORECASE)
_ANSWER_ENDS = re.compile(r"</(?:final|final_answer|answer)>|<\|END_RESPONSE\|>", re.IGNORECASE)

# The "harmony" format of gpt-oss. A server may drop its markers and keep the words between them.
_HARMONY = re.compile(r"<\|(?:channel|message)\|>|\Aanalysis[A-Z]|assistant(?:final|commentary|analysis)")
_HARMONY_FINAL = re.compile(r"<\|channel\|>\s*final\s*(?:<\|constrain\|>\w*\s*)?<\|message\|>|assistantfinal")
_HARMONY_ENDS = re.compile(r"<\|(?:return|end|start|call|channel)\|>|assistant(?:commentary|analysis)")

_FENCE = re.compile(r"\A```\w*|```\Z")
_REASONING_KEY = re.compile(
    r"""["'](?:reasoning|reasoning_content|thoughts?|thinking|analysis)["']\s*:""", re.IGNORECASE
)
_ANSWER_KEYS = ("response", "final_answer", "final", "answer", "reply", "message", "text", "content")


def without_reasoning(text: str) -> str:
    """Empty if the text is all reasoning, or if its answer cannot be separated from the reasoning."""
    if _HARMONY.search(text):
        _, *finals = _HARMONY_FINAL.split(text)
        text = _up_to(_HARMONY_ENDS, finals[-1]) if finals else ""
    text = _up_to(_THOUGHT_BEGINS, _THOUGHT_ENDS.split(text)[-1])
    text = _up_to(_ANSWER_ENDS, _ANSWER_BEGINS.split(text)[-1])
    return _answer_in_json(text.strip())


def _up_to(end: re.Pattern[str], text: str) -> str:
    """The text before `end`, or nothing if more text follows it.

    Otherwise a judge that only quoted `<final>PASS</final>` would be read as giving that verdict.
    """
    answer, *rest = end.split(text)
    return "" if "".join(rest).strip() else answer


def _answer_in_json(text: str) -> str:
    """The answer in text such as `{"reasoning": "…", "response": "…"}`. Other text is left as it is."""
    if not _REASONING_KEY.search(text) or "{" not in text:
        return text
    try:
        fields = from_json(_FENCE.sub("", text))
    except ValueError:
        return ""
    answers = (fields.get(key) for key in _ANSWER_KEYS) if isinstance(fields, dict) else ()
    return next((answer.strip() for answer in answers if isinstance(answer, str)), "")
