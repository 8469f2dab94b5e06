"""What one replica retrieved can be cited at the other, until a release changes the article."""

import json
from functools import partial

import pytest

from tests.replicas.cluster import Cluster, unique
from tests.support.bank import write_files
from tests.support.knowledge import ABROAD, ARTICLES, FEES, knowledge_files
from tests.support.obedient import model_entry
from tests.support.providers import call
from tests.support.server import until

pytestmark = pytest.mark.replicas

OLD_FEE, NEW_FEE = "The fee for a wire is $25.", "The fee for a wire is $30."


class KnowingCluster(Cluster):
    """On `search`, the model quotes the article on fees. Otherwise it states the old fee from memory."""

    def files(self):
        return knowledge_files(model=model_entry(self.model))

    async def _respond(self, asked):
        last = asked.messages[-1]
        if last.role == "tool":
            _opening_tag, result, _closing_tag = last.content.splitlines()
            [text] = [each["text"] for each in json.loads(result)["passages"] if each["article"] == FEES]
            return f"{text.splitlines()[-1]} [source: {FEES}]"
        if last.content == "search":
            return call("search_knowledge", query="wire fee")
        return f"{OLD_FEE} [source: {FEES}]"


@pytest.fixture(scope="module")
def _cluster(tmp_path_factory, postgres, redis):
    with KnowingCluster(tmp_path_factory.mktemp("cluster"), postgres, redis) as made:
        yield made


def is_live_at(cluster, node, edition):
    cluster.say(node, unique("fresh"), "search")
    return edition in cluster.model.calls[-1].system


def publish(cluster, folder, articles):
    """Returns once both replicas answer from the new release."""
    edition = f"This is {unique('edition')}."
    files = {**cluster.files(), **articles, "agents/support.md": edition}
    published = cluster.worker.cli("config", "import", str(write_files(folder, files)), "--publish")
    assert published.returncode == 0, published.stderr
    for node in (cluster.a, cluster.b):
        until(partial(is_live_at, cluster, node, edition))


def assert_is_stopped(cluster, session):
    answer = cluster.say(cluster.b, session, "How much is it?").json()
    [ticket] = cluster.tickets(cluster.a, session)
    assert (answer["status"], "$25" in answer["reply"]) == ("escalated", False)
    assert (ticket["reason"], "no current article" in ticket["trigger"]) == ("guardrail", True)


def test_a_citation_holds_across_replicas_until_its_article_changes(cluster, tmp_path):
    session = unique("fees")
    found = cluster.say(cluster.a, session, "search").json()
    assert (found["reply"], [each["article"] for each in found["sources"]]) == (OLD_FEE, [FEES])
    assert_is_stopped(cluster, unique("never-searched"))

    publish(cluster, tmp_path, {ABROAD: ARTICLES[ABROAD].replace("$45", "$50")})
    remembered = cluster.say(cluster.b, session, "How much was it?").json()
    assert (remembered["reply"], remembered["sources"]) == (OLD_FEE, found["sources"])

    publish(cluster, tmp_path, {FEES: ARTICLES[FEES].replace(OLD_FEE, NEW_FEE)})
    assert_is_stopped(cluster, session)
    for node in (cluster.a, cluster.b):
        assert cluster.say(node, unique("fresh"), "search").json()["reply"] == NEW_FEE
    assert cluster.model.rejected == []
    cluster.assert_one_gapless_chain()
