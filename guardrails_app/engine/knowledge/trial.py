"""Gives a reply that is being tried the articles that a model would have had when it wrote it."""

from dataclasses import replace

from agents_app.engine.bridge.types import Message
from agents_app.engine.knowledge.citations import cited_reply
from agents_app.engine.knowledge.results import Passage
from agents_app.engine.knowledge.retrieved import ARTICLES_KEY
from agents_app.engine.knowledge.scope import day_of
from agents_app.engine.knowledge.tools import READ, as_found
from agents_app.engine.runtime import Runtime
from audit_app.engine.steps import Step


async def with_articles(runtime: Runtime, reply: Step) -> Step:
    """As if the model had read each article that the reply names, and each that a search for it finds."""
    knowledge, context, draft = runtime.knowledge, reply.context, reply.data["text"]
    if knowledge is None or reply.agent not in knowledge.folders:
        return reply
    scope = knowledge.scope_of(reply.agent, day_of(reply.at))
    found = await knowledge.search(draft, scope, masker=context.masker)
    paths = {passage.article for passage in found.passages}
    read = {
        path: article
        for path, article in knowledge.articles.items()
        if (path in paths or path in draft) and scope.includes(article)
    }
    passages = [Passage(each.path, each.title, each.body, each.audience, each.url) for each in read.values()]
    versions = {ARTICLES_KEY: {path: article.hash for path, article in read.items()}}
    content = as_found(passages).model_dump_json()
    context.history.append(Message(role="tool", name=READ, content=content, data=versions, at=reply.at))
    return replace(reply, data=cited_reply(draft, read))
