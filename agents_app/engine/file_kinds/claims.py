"""Which kinds claim each file of a workspace."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from agents_app.engine.config import Problems, WorkspaceConfig, is_config, is_markdown
from agents_app.engine.file_kinds.base import AnyKind, Claim

KindsClaim = tuple[AnyKind, Claim]

_keys_by_kind: dict[AnyKind, set[str]] = {}


def _keys_of(kind: AnyKind) -> set[str]:
    """The top-level keys of a kind's files. They are kept, since making a JSON Schema is slow."""
    if kind not in _keys_by_kind:
        _keys_by_kind[kind] = set((kind.json_schema() or {}).get("properties", ()))
    return _keys_by_kind[kind]


class Claims(Mapping[str, list[KindsClaim]]):
    """The claims on each file, in the order of the kinds. If any kind reads a file, only those count.

    A claim on a folder may cover thousands of articles, so it is matched with a file only on demand.
    """

    def __init__(self, config: WorkspaceConfig, kinds: Sequence[AnyKind]) -> None:
        self._workspace, self._kinds = config.workspace, kinds
        self._on_folders: list[KindsClaim] = []
        read: dict[str, list[KindsClaim]] = defaultdict(list)
        unread: dict[str, KindsClaim] = {}
        for kind in kinds:
            for claim in kind.claims(config):
                if claim.is_folder:
                    self._on_folders.append((kind, claim))
                elif claim.is_read:
                    read[claim.path].append((kind, claim))
                else:
                    unread.setdefault(claim.path, (kind, claim))
        #: The files that are claimed by their own paths. That is all but the articles in listed folders.
        self.named: dict[str, list[KindsClaim]] = {
            path: sorted([*claims, *self._through_folders(path)], key=lambda each: kinds.index(each[0]))
            for path, claims in read.items()
        }
        for path, (kind, claim) in unread.items():
            if path in read or self._through_folders(path):
                continue
            if owner := (self._kind_by_keys(path, kind) if is_config(path) else kind):
                self.named[path] = [(owner, claim)]

    def _through_folders(self, path: str) -> list[KindsClaim]:
        if not (is_markdown(path) and path in self._workspace):
            return []
        return [(kind, claim) for kind, claim in self._on_folders if path.startswith(f"{claim.path}/")]

    def _kind_by_keys(self, path: str, kind_of_folder: AnyKind) -> AnyKind | None:
        """For a file that nothing reads: the kind whose schema has most of its keys, if any has one."""
        document = self._workspace.document(path, Problems())
        if document is None or not document.data:
            return kind_of_folder
        candidates = [kind_of_folder, *self._kinds]  # In a tie, the first wins.
        shared = {kind: len(document.data.keys() & _keys_of(kind)) for kind in candidates}
        best = max(shared, key=shared.__getitem__)
        return best if shared[best] else None

    @cached_property
    def in_folders(self) -> set[str]:
        """The files that are claimed only through a folder."""
        paths: set[str] = set()
        for folder in {claim.path for _kind, claim in self._on_folders}:
            paths.update(self._workspace.markdown_files(folder))
        paths.difference_update(self.named)
        return paths

    @cached_property
    def unclaimed(self) -> list[str]:
        return sorted(self._workspace.keys() - self.in_folders - self.named.keys())

    def __getitem__(self, path: str) -> list[KindsClaim]:
        if claims := self.named.get(path) or self._through_folders(path):
            return claims
        raise KeyError(path)

    def __iter__(self) -> Iterator[str]:
        return iter([*self.named, *sorted(self.in_folders)])

    def __len__(self) -> int:
        return len(self.named) + len(self.in_folders)
