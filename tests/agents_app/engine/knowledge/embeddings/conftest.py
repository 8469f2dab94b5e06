from tests.support.embeddings import cache, service  # noqa: F401
