"""The checks of `zolva doctor`. They change only the cache of embeddings, and call no bank's tool."""

import asyncio
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import redis
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connection

from agents_app.engine import bridge
from agents_app.engine.bridge import BridgeError, LLMAdapter, Message, ToolSpec
from agents_app.engine.config import ConfigError, Workspace
from agents_app.engine.runtime import Runtime
from agents_app.releases import live, selectors
from audit_app.chain import server_log
from audit_app.engine.rows import AuditError
from audit_app.status import chain_status
from guardrails_app.engine.file_kinds import POLICIES
from zolva.cli.host import database_exists, migrations_pending
from zolva_base import encryption
from zolva_site import accounts, keys, sso, sso_provider

if TYPE_CHECKING:
    from agents_app.engine.knowledge.embeddings.index import VectorIndex

PROBE = ToolSpec(
    name="check_connection",
    description="Confirms that tool calls work. It does nothing else.",
    parameters={"type": "object", "properties": {}, "required": [], "additionalProperties": False},
)
PROBE_SECONDS = 60

State = Literal["ok", "warning", "failed"]


@dataclass(frozen=True)
class Diagnosis:
    check: str
    state: State
    detail: str


def examine(folder: Workspace | None) -> Iterator[Diagnosis]:
    yield (database := _guarded("Database", _database))
    yield _guarded("Data key", _data_key)
    if settings.REDIS_URL:
        yield _guarded("Redis", _redis)
    if settings.ZOLVA_OIDC_ISSUER:
        yield _guarded("Single sign-on", _sign_on)
    workspace = folder
    if database.state == "ok":
        yield _guarded("Audit key", _audit_key)
        yield _guarded("Audit log", _chain)
        yield _guarded("Accounts", _accounts)
        try:
            if publication := selectors.live_publication():
                workspace = selectors.workspace_of(publication.release)
        except encryption.DataKeyError as error:
            yield Diagnosis("Config", "failed", str(error))
            return
    if workspace is None:
        yield Diagnosis("Config", "failed", "No release is live. Name the workspace: zolva doctor DIR")
        return
    try:
        runtime = live.assemble(workspace)
    except ConfigError as error:
        yield Diagnosis("Config", "failed", str(error))
        return
    source = "The folder" if workspace is folder else "The live release"
    yield Diagnosis("Config", "ok", f"{source} starts, with {len(runtime.agents)} agent(s).")
    yield from asyncio.run(_models(runtime))
    if runtime.knowledge and runtime.knowledge.vectors:
        yield asyncio.run(_embeddings(runtime.knowledge.vectors))


def _guarded(name: str, check: Callable[[], tuple[State, str]]) -> Diagnosis:
    try:
        return Diagnosis(name, *check())
    except (AuditError, ImproperlyConfigured, encryption.DataKeyError) as error:
        return Diagnosis(name, "failed", str(error))
    except Exception as error:
        return Diagnosis(name, "failed", f"{type(error).__name__}: {str(error).strip().splitlines()[0]}")


def _database() -> tuple[State, str]:
    if not database_exists():
        return "warning", f"There is none in {settings.ZOLVA_DATA_DIR} yet. `zolva serve` creates it."
    if connection.vendor == "postgresql":
        # The pool would hide the cause of a failure behind its own time-out.
        connection.Database.connect(**connection.get_connection_params()).close()  # type: ignore[attr-defined]
    if migrations_pending():
        return "warning", f"{connection.display_name} answers. `zolva serve` has migrations to apply."
    return "ok", f"{connection.display_name} answers, and is up to date."


def _data_key() -> tuple[State, str]:
    if encryption.encryption_enabled():
        return "ok", "Customers' text is encrypted at rest."
    return "ok", f"{encryption.KEY_VARIABLE} is not set, so Zolva itself encrypts nothing at rest."


def _redis() -> tuple[State, str]:
    with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=5, socket_connect_timeout=5) as client:
        client.ping()
    return "ok", "It answers."


def _sign_on() -> tuple[State, str]:
    try:
        return "ok", sso.check_provider()
    except sso_provider.ProviderError as error:
        return "failed", f"{error}."


def _audit_key() -> tuple[State, str]:
    known, key = chain_status().public_key, server_log().signer.public_key
    if not known:
        return "warning", "Nothing has been signed yet."
    if str(key) != known:
        return "failed", "This process does not have the key that signed the log."
    if connection.vendor == "postgresql" and not os.environ.get("ZOLVA_SECRET_KEY"):
        return "warning", "It is the log's own. ZOLVA_SECRET_KEY is not set, and replicas must share one."
    return "ok", "It is the key that signed the log."


def _chain() -> tuple[State, str]:
    chain = chain_status()
    states: dict[str, State] = {"green": "ok", "amber": "warning", "red": "failed"}
    return states[chain.state], str(chain.detail)


def _accounts() -> tuple[State, str]:
    users, key_count = accounts.summaries(), keys.live_keys().count()
    if not settings.ZOLVA_OIDC_ISSUER and not any(user["role"] == "admin" for user in users):
        return "warning", "There is no admin. Run: zolva user create NAME --role admin"
    return "ok", f"{len(users)} user(s) and {key_count} working API key(s)."


async def _models(runtime: Runtime) -> list[Diagnosis]:
    probes = [
        _probe(f"Model of {name}", runtime.adapters[name], agent.model.name, with_tool=True)
        for name, agent in runtime.agents.items()
    ]
    judges = {f"Judge of {name}": rails.judge for name, rails in runtime.get(POLICIES).items()}
    probes += [
        _probe(name, judge.adapter, judge.model, with_tool=False)
        for name, judge in {"Judge": runtime.judge, **judges}.items()
        if judge and (name == "Judge" or not runtime.judge or judge.adapter is not runtime.judge.adapter)
    ]
    return list(await asyncio.gather(*probes))


async def _embeddings(vectors: "VectorIndex") -> Diagnosis:
    # Imported here, so that a workspace without articles never imports numpy.
    from agents_app.engine.knowledge.embeddings.embedder import EmbeddingsUnavailable

    began = time.monotonic()
    try:
        await vectors.similarities("This is a connection test.")
    except EmbeddingsUnavailable as error:
        return Diagnosis("Embeddings", "failed", f"Search is by keywords alone. {error}")
    return Diagnosis(
        "Embeddings", "ok", f"The index is ready. A query took {time.monotonic() - began:.1f} s."
    )


async def _probe(name: str, adapter: LLMAdapter, model: str, *, with_tool: bool) -> Diagnosis:
    """Agents' models must call a tool and then take its result. Judges are given no tools."""
    messages = [Message(role="user", content=f"Call the tool {PROBE.name}." if with_tool else "Say hello.")]
    tools, system, began = [PROBE] if with_tool else [], "This is a connection test.", time.monotonic()
    try:
        with bridge.deadline(PROBE_SECONDS):
            reply = await adapter.complete(model=model, system=system, messages=messages, tools=tools)
            if with_tool:
                if not any(call.name == PROBE.name for call in reply.tool_calls):
                    return Diagnosis(name, "failed", f"{model} answered, but did not call the tool.")
                messages.append(
                    Message(role="assistant", content=reply.text, tool_calls=reply.tool_calls, raw=reply.raw)
                )
                messages += [
                    Message(role="tool", content='"ok"', tool_call_id=call.id, name=call.name)
                    for call in reply.tool_calls
                ]
                await adapter.complete(model=model, system=system, messages=messages, tools=tools)
    except Exception as error:
        cause = (
            str(error) if isinstance(error, BridgeError) else f"The adapter raised {type(error).__name__}."
        )
        return Diagnosis(name, "failed", cause)
    did = "called a tool and took its result" if with_tool else "answered"
    return Diagnosis(name, "ok", f"{model} {did}, in {time.monotonic() - began:.1f} s.")
