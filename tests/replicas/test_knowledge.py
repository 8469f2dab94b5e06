"""What one replica retrieved can be cited at the other, until a release changes the article."""

import json
from functools import partial

import pytest

from tests.replicas.cluster import Cluster, unique
from tests.support.bank import write_files
from tests.support.knowledge import ARTICLES, FEES, knowledge_files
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


def finds_the_new_fee(cluster, node):
    return cluster.say(node, unique("fresh"), "search").json()["reply"] == NEW_FEE


def test_a_citation_holds_across_replicas_until_its_article_changes(cluster, tmp_path):
    session = unique("fees")
    found = cluster.say(cluster.a, session, "search").json()
    remembered = cluster.say(cluster.b, session, "How much was it?").json()
    assert (found["reply"], [each["article"] for each in found["sources"]]) == (OLD_FEE, [FEES])
    assert (remembered["reply"], remembered["sources"]) == (OLD_FEE, found["sources"])
    assert cluster.say(cluster.b, unique("stranger"), "How much is it?").json()["status"] == "escalated"

    files = {**cluster.files(), FEES: ARTICLES[FEES].replace(OLD_FEE, NEW_FEE)}
    published = cluster.worker.cli("config", "import", str(write_files(tmp_path, files)), "--publish")
    assert published.returncode == 0, published.stderr
    for node in (cluster.a, cluster.b):
        until(partial(finds_the_new_fee, cluster, node))

    outdated = cluster.say(cluster.b, session, "Is it still that?").json()
    assert (outdated["status"], "$25" in outdated["reply"]) == ("escalated", False)
    assert cluster.model.rejected == []
    cluster.assert_one_gapless_chain()
