"""The machinery of a running server: database access, background jobs, ASGI endpoints and pub/sub."""
