"""`FileKind`: everything that the platform needs to know about one kind of released file."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from pydantic import BaseModel

from agents_app.engine.config import Document, WorkspaceConfig
from agents_app.engine.config.layout import Layout
from agents_app.engine.file_kinds.connections import Connection

if TYPE_CHECKING:
    from agents_app.engine.file_kinds.building import RuntimeBuilder
    from agents_app.engine.file_kinds.loading import LoadedWorkspace

#: What a kind's files say, once they are read and checked.
Spec = TypeVar("Spec")
#: What a kind makes from its spec, for `Runtime.get`.
Built = TypeVar("Built", covariant=True)


@dataclass(frozen=True)
class Claim:
    """Says that a file belongs to a kind."""

    path: str
    #: The agent whose file names this one, if any does.
    agent: str = ""
    #: False if the file only lies in the kind's folder and is not read. A kind that reads it takes priority.
    is_read: bool = True
    #: `path` is a folder, and the kind reads every Markdown file in or below it.
    is_folder: bool = False


@dataclass(frozen=True)
class Sentence:
    """One plain sentence about a change to a file, for the person who approves it."""

    path: str
    text: str


class FileKind(Protocol[Spec, Built]):
    """Subclass it, and add an instance to the list in zolva/file_kinds.py.

    A subclass that lacks one of the abstract methods cannot be instantiated, so none can be forgotten.
    """

    #: Names the kind's JSON Schema, and the kind under `use` in zolva.yaml.
    name: str
    #: What the console calls one file of this kind.
    label: str
    layout: Layout
    #: The console edits the file with a form made from this model, unless the kind has a registered editor.
    form_model: type[BaseModel] | None = None
    #: Evidence packs include these files. Leave it off if they may quote a customer.
    in_evidence_packs: bool = False
    #: The console offers to add a file of this kind, with `new_files`.
    can_be_added: bool = False
    #: The files test an agent, and do not change what it does.
    is_test: bool = False

    @abstractmethod
    def claims(self, config: WorkspaceConfig) -> Iterable[Claim]:
        """The files of this kind, valid or not. Only an admin may change a file that no kind claims."""

    @abstractmethod
    def load(self, loaded: "LoadedWorkspace") -> Spec:
        """Read and check the files. Report errors to `loaded.problems`, never raise, and need no secret."""

    @abstractmethod
    def json_schema(self) -> dict[str, Any] | None:
        """The schema that `zolva schema` writes, or None if the files are Markdown."""

    @abstractmethod
    def connections(self, document: Document) -> Iterable[Connection]:
        """The settings in one file that only an admin may change.

        It gets the parsed file and not the spec, so that an error elsewhere in the file hides none of them.
        """

    @abstractmethod
    def safety_changes(self, before: Spec, after: Spec) -> Iterable[Sentence]:
        """Each way in which `after` is less safe. These are stored for good, so never quote a customer."""

    @abstractmethod
    def describe(self, before: Spec, after: Spec) -> Iterable[Sentence]:
        """Everything that changed, for the review page. Leave out a file that has errors."""

    @abstractmethod
    def build(self, spec: Spec, builder: "RuntimeBuilder") -> Built:
        """Make what a turn needs from a valid spec. It may resolve secrets, and add tools and hooks."""

    def describe_files(self, before: Spec, after: Spec, paths: Collection[str]) -> Iterable[Sentence]:
        """`describe` for one page of a change. A kind that may have thousands of files does less here."""
        return (sentence for sentence in self.describe(before, after) if sentence.path in paths)

    def title_of(self, path: str, text: str) -> str:
        """The title that a file gives itself, which screens then show in place of the file's name."""
        return ""

    def new_files(self, config: WorkspaceConfig, name: str, agent: str) -> Mapping[str, str]:
        """The paths and first text of a file added in the console. The editor opens the first of them."""
        return {}

    def names_in_use(self, config: WorkspaceConfig, agent: str) -> Iterable[str]:
        """Names, other than file names, that a new file of this kind for `agent` must not resemble."""
        return ()


AnyKind = FileKind[Any, Any]
