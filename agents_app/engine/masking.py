"""The interfaces through which the runtime uses redaction. `guardrails_app` implements them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

#: The code of a model's answer that was stopped because of `Masker.puts_value_in_link`.
VALUE_IN_LINK = "value_in_link"
#: How many earlier messages are searched for a value sent in parts. A card number has four groups.
EARLIER_MESSAGES = 3


class Masker(Protocol):
    """Swaps one conversation's personal values for placeholders, and back."""

    def extra_work(self) -> int:
        """The cost of masking beyond reading the text, in characters to add to an `offload` size."""

    def mask(self, text: str) -> str: ...
    def unmask(self, text: str) -> str: ...
    def mask_data(self, data: Any) -> Any:
        """As `mask`, through JSON data; the result is JSON data too."""

    def unmask_data(self, data: Any) -> Any: ...
    def learn_result(self, result: str) -> None:
        """From now on, mask the values that a tool's result (JSON text) holds wherever they recur."""

    def mask_result(self, result: str) -> str:
        """As `mask_data`, from JSON text to JSON text. Masking the same result again costs little."""

    def puts_value_in_link(self, data: Any, sources: Iterable[Any] = ()) -> bool:
        """Whether unmasking `data` would put a value in a link that is in none of `sources` (JSON data).

        Ask before unmasking what a model wrote: whoever owns a link's host learns what the link holds.
        """

    def learn(self, answer: str, question: str, earlier: Sequence[str] = ()) -> None:
        """From now on, also mask what is personal in `answer` only because of what came before it.

        `question` is the bank's last message. `earlier` has the customer's last messages, oldest first.
        """


class Redaction(Protocol):
    def masker(self, placeholders: dict[str, Any]) -> Masker:
        """`placeholders` (JSON data, stored with the conversation) is read and added to in place."""

    def strip(self, text: str) -> str:
        """Remove the `never_store` kinds. They cannot be restored."""

    def strip_data(self, data: Any) -> Any: ...
    def strip_answer(
        self, answer: str, question: Callable[[], str], earlier: Callable[[], Sequence[str]] = tuple
    ) -> str:
        """After `strip`: remove what `Masker.learn` would find. The other texts are fetched if needed."""


class NoRedaction:
    """The `Redaction` and `Masker` of a workspace that configures none."""

    def masker(self, placeholders: dict[str, Any]) -> Masker:
        return self

    def extra_work(self) -> int:
        return 0

    def mask(self, text: str) -> str:
        return text

    def mask_data(self, data: Any) -> Any:
        return data

    def learn_result(self, result: str) -> None:
        """Nothing is masked."""

    def puts_value_in_link(self, data: Any, sources: Iterable[Any] = ()) -> bool:
        return False

    def learn(self, answer: str, question: str, earlier: Sequence[str] = ()) -> None:
        """Nothing is masked."""

    def strip_answer(
        self, answer: str, question: Callable[[], str], earlier: Callable[[], Sequence[str]] = tuple
    ) -> str:
        return answer

    unmask = strip = mask_result = mask
    unmask_data = strip_data = mask_data
