"""How a release is stored, so that a change to one file among thousands writes and reads little.

Each text is a `Blob`. A release with many Markdown files lists them in a tree of `ManifestPart` rows, as git
does. A file's place in the tree depends on its path, so two releases share the parts in which they agree.
"""

import json
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from django.conf import settings

from agents_app.engine.config import Workspace, file_hash, is_config
from agents_app.engine.file_kinds import LoadedWorkspace
from agents_app.releases.models import Blob, ManifestPart, Release

#: A part, or a release itself, lists at most this many Markdown files. More are split into 16 parts.
MAX_ENTRIES = 128
MAX_LEVELS = 3
#: How many releases each process keeps in memory. They share the texts that they have in common.
KEPT_IN_MEMORY = 6
#: Rows in one query, which is well below SQLite's limit on variables.
_BATCH = 500


def write(workspace: Workspace) -> Release:
    """Store whatever is not stored yet. Call it in a transaction."""
    if release := Release.objects.filter(hash=workspace.release).first():
        return release
    entries = workspace.manifest()
    made: dict[str, ManifestPart] = {}
    top = None
    if len(markdown := workspace.markdown_files()) > MAX_ENTRIES:
        top = _split([(file_hash(path), path, entries.pop(path)) for path in markdown], 0, made)
    new_parts = [made[digest] for digest in _missing(ManifestPart, made)]
    # The blobs of a stored part were stored with it.
    listed = [entries, *(part.entries for part in new_parts)]
    paths = {digest: path for each in listed for path, digest in each.items()}
    new_blobs = [Blob(hash=digest, text=workspace[paths[digest]]) for digest in _missing(Blob, paths)]
    Blob.objects.bulk_create(new_blobs, batch_size=_BATCH, ignore_conflicts=True)
    ManifestPart.objects.bulk_create(new_parts, batch_size=_BATCH, ignore_conflicts=True)
    listing = {"entries": entries, "parts": top}
    return Release.objects.get_or_create(hash=workspace.release, defaults=listing)[0]


def _split(files: list[tuple[str, str, str]], level: int, made: dict[str, ManifestPart]) -> list[str]:
    """Group the files by one digit of their paths' hashes. Adds parts to `made`, and returns their hashes.

    Each file is the hash of its path, its path, and the hash of its text.
    """
    groups = defaultdict(list)
    for file in files:
        groups[file[0][level]].append(file)
    hashes = []
    for _digit, group in sorted(groups.items()):
        if len(group) > MAX_ENTRIES and level + 1 < MAX_LEVELS:
            part = ManifestPart(entries={}, parts=_split(group, level + 1, made))
        else:
            part = ManifestPart(entries={path: digest for _place, path, digest in group}, parts=[])
        part.hash = file_hash(json.dumps([part.entries, part.parts]))
        made[part.hash] = part
        hashes.append(part.hash)
    return hashes


def _missing(model: type[Blob | ManifestPart], hashes: Collection[str]) -> list[str]:
    """Sorted, so that two transactions which insert the same rows cannot deadlock."""
    stored = {
        digest
        for batch in _batches(hashes)
        for digest in model.objects.filter(hash__in=batch).values_list("hash", flat=True)
    }
    return sorted(set(hashes) - stored)


def _batches(hashes: Iterable[str]) -> Iterator[list[str]]:
    distinct = sorted(set(hashes))
    return (distinct[start : start + _BATCH] for start in range(0, len(distinct), _BATCH))


def blobs(hashes: Iterable[str]) -> Iterator[Blob]:
    """Any number of them."""
    for batch in _batches(hashes):
        yield from Blob.objects.filter(hash__in=batch)


def config_entries(entries: Mapping[str, str]) -> dict[str, str]:
    """The config files among a release's `entries`. Erasure changes no other file."""
    return {path: digest for path, digest in entries.items() if is_config(path)}


@dataclass(frozen=True)
class _Kept:
    workspace: Workspace
    #: By hash. A Markdown blob never changes, so these can be used for any release.
    markdown_texts: Mapping[str, str]

    @cached_property
    def loaded(self) -> LoadedWorkspace:
        return LoadedWorkspace.without_code(self.workspace)


_lock = threading.Lock()
#: By the release's hash, with the one that was last used at the end.
_kept: OrderedDict[str, _Kept] = OrderedDict()


def read(release: Release) -> Workspace:
    """The config files are read every time, since another process may have erased a case from one."""
    hashes = config_entries(release.entries)
    texts = {blob.hash: blob.text for blob in blobs(hashes.values())}
    config = {path: texts[digest] for path, digest in hashes.items()}
    with _lock:
        kept, others = _kept.get(release.hash), list(_kept.values())
    if kept is None or not _is_current(kept.workspace, config):
        kept = _read_markdown(release, config, others)
    with _lock:
        _kept[release.hash] = kept
        _kept.move_to_end(release.hash)
        while len(_kept) > KEPT_IN_MEMORY:
            _kept.popitem(last=False)
    return kept.workspace


def load(workspace: Workspace) -> LoadedWorkspace:
    """`LoadedWorkspace.without_code`, done once for a release that is in memory. Never change the result.

    One with errors is not used again, since an unknown rule becomes known when its plugin is imported.
    """
    with _lock:
        kept = next((each for each in _kept.values() if each.workspace is workspace), None)
    if kept is None or kept.loaded.problems:
        return LoadedWorkspace.without_code(workspace)
    return kept.loaded


def forget() -> None:
    """Drop the releases that are kept in memory, as if the process had just started."""
    with _lock:
        _kept.clear()


def _is_current(workspace: Workspace, config: Mapping[str, str]) -> bool:
    return workspace.root == settings.ZOLVA_WORKSPACE and config.items() <= workspace.items()


def _read_markdown(release: Release, config: Mapping[str, str], others: list[_Kept]) -> _Kept:
    hashes = {path: digest for path, digest in release.manifest.items() if path not in config}
    texts: dict[str, str] = {}
    wanted = set(hashes.values())
    for other in reversed(others):
        found = wanted & other.markdown_texts.keys()
        texts.update({digest: other.markdown_texts[digest] for digest in found})
        wanted -= found
    texts.update({blob.hash: blob.text for blob in blobs(wanted)})
    files = {path: texts[digest] for path, digest in hashes.items()}
    # A config file's hash is left out, because its text no longer has that hash once a case is erased.
    workspace = Workspace.already_checked({**files, **config}, hashes, settings.ZOLVA_WORKSPACE, release.hash)
    if others:
        workspace.reuse_parsed_files(others[-1].workspace)
    return _Kept(workspace, texts)


def unshared_entries(first: Release, second: Release) -> tuple[dict[str, str], dict[str, str]]:
    """The two manifests, less the parts that they share. What is left includes every file that differs."""
    entries = dict(first.entries), dict(second.entries)
    levels = [set(first.parts or ()), set(second.parts or ())]
    while unshared := levels[0] ^ levels[1]:
        parts = ManifestPart.objects.in_bulk(unshared)
        for side in (0, 1):
            own = [parts[digest] for digest in levels[side] & unshared]
            entries[side].update(entry for part in own for entry in part.entries.items())
            levels[side] = {digest for part in own for digest in part.parts}
    return entries


def has_listed(releases: Iterable[Release], path: str, digest: str) -> bool:
    """Whether any of the releases lists this version of the file. It reads a part that they share once."""
    level: list[Release | ManifestPart] = list(releases)
    while level:
        if any(each.entries.get(path) == digest for each in level):
            return True
        below = {part for each in level for part in each.parts or ()}
        level = list(ManifestPart.objects.in_bulk(below).values())
    return False


class BlobFinder:
    """Finds the paths at which releases list one blob. It reads a part that they share once."""

    def __init__(self, digest: str) -> None:
        self._digest = digest
        self._by_part: dict[str, list[str]] = {}

    def paths_in(self, listing: Release | ManifestPart) -> list[str]:
        parts = listing.parts or ()
        for part in ManifestPart.objects.filter(hash__in=set(parts) - self._by_part.keys()):
            self._by_part[part.hash] = self.paths_in(part)
        own = [path for path, digest in listing.entries.items() if digest == self._digest]
        return own + [path for part in parts for path in self._by_part[part]]
