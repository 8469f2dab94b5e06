"""Finding the version of an article that a reply used."""

import re
from dataclasses import dataclass

from agents_app.engine.config import Problems, is_markdown
from agents_app.engine.knowledge.articles import Article, read_article
from agents_app.engine.knowledge.listed import is_inside
from agents_app.releases import storage
from agents_app.releases.models import Blob, Publication
from agents_app.releases.selectors import workspace_of


@dataclass(frozen=True)
class Version:
    article: Article
    #: The newest publication that had it.
    publication: Publication


def published_version(digest: str, usual_path: str = "") -> Version | None:
    """None unless a live release has had this text as an article, since every role may read the result.

    If several articles had the same text, the one at `usual_path` is preferred.
    """
    if not (re.fullmatch("[0-9a-f]{64}", digest) and Blob.objects.filter(hash=digest).exists()):
        return None
    finder = storage.BlobFinder(digest)
    for publication in Publication.objects.select_related("release").order_by("-number").iterator():
        if not (paths := list(filter(is_markdown, finder.paths_in(publication.release)))):
            continue
        files = workspace_of(publication.release)
        listed = set().union(*storage.load(files).config.knowledge_folders().values())
        for path in sorted(paths, key=lambda each: each != usual_path):
            if is_inside(path, listed) and (article := read_article(path, files[path], Problems())):
                return Version(article, publication)
    return None
