"""Search by meaning: the providers of embeddings, their cache, and what happens while one is down."""
