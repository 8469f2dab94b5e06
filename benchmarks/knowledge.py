"""How well knowledge search finds articles, beside plain BM25, and how often it misjudges "nothing found".

Run: python -m benchmarks.knowledge DATA [--model NAME | --no-model] [--show]
DATA is a folder with two files of JSON lines:
  bank-articles.jsonl   {"id", "title", "content"}
  bank-questions.jsonl  {"utterances": [what a customer says], "articles": [the ids that the task needs]}
Recall is the share of a task's articles that are among the first ten for any of its utterances, averaged over
tasks. Exits 1 if it is below .42 by keywords, or below .56 hybrid.
"""

import argparse
import asyncio
import json
import math
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import mean

from tests.support.bank import write_files
from zolva import AgentApp
from zolva.bridge.fake import FakeAdapter

QUERIES = Path(__file__).parent / "knowledge_queries"
DEMO = Path(__file__).parents[1] / "examples" / "mockbank" / "knowledge"
TARGETS = {"keywords": 0.42, "hybrid": 0.56}
TOP = 10


class PlainBM25:
    """Okapi BM25 over whole articles: words in lower case between spaces, no stemming or stop words."""

    def __init__(self, articles, k1=1.5, b=0.75):
        self.postings = {}
        counts = {each["id"]: Counter(self.words(f"{each['title']} {each['content']}")) for each in articles}
        usual = mean(each.total() for each in counts.values())
        for name, of_article in counts.items():
            damping = k1 * (1 - b + b * of_article.total() / usual)
            for word, count in of_article.items():
                self.postings.setdefault(word, {})[name] = count * (k1 + 1) / (count + damping)
        self.size = len(counts)

    @staticmethod
    def words(text):
        return text.lower().split()

    async def __call__(self, query):
        scores = Counter()
        for word in dict.fromkeys(self.words(query)):
            holding = self.postings.get(word, {})
            idf = math.log(1 + (self.size - len(holding) + 0.5) / (len(holding) + 0.5))
            scores.update({name: idf * weight for name, weight in holding.items()})
        return [name for name, _score in scores.most_common(TOP)]


def product_search(files, model, languages=("en",)):
    """`app.search_knowledge` over `files`, as a function from a query to the names of the files found."""
    settings = {"languages": list(languages)}
    if model:
        settings["knowledge"] = {"embeddings": {"provider": "local", "name": model}}
    agent = {
        "name": "bench",
        "instructions": "bench.md",
        "model": {"provider": "openai", "name": "unused"},
        "knowledge": ["knowledge/"],
    }
    paths = {f"knowledge/{number:05}.md": name for number, name in enumerate(files)}
    workspace = {path: files[name] for path, name in paths.items()}
    workspace |= {"zolva.yaml": json.dumps(settings), "agents/bench.yaml": json.dumps(agent)}
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), {**workspace, "agents/bench.md": "Answer from the articles."})
        app = AgentApp.from_config(folder, adapter=FakeAdapter([]))
    if model and (fault := app.runtime.knowledge.vectors.fault):
        sys.exit(fault)

    async def search(query):
        return [paths[each.article] for each in await app.search_knowledge("bench", query, top=TOP)]

    return search


async def recall(search, tasks):
    shares = []
    for task in tasks:
        found = {name for utterance in task["utterances"] for name in await search(utterance)}
        shares.append(len(found & set(task["articles"])) / len(set(task["articles"])))
    return mean(shares)


async def mistakes(search, group, show):
    """Of the answered queries, how many find nothing; and of the unanswered, how many find something."""
    cells = []
    for kind, is_answered in (("answered", True), ("unanswered", False)):
        lines = (QUERIES / f"{kind}-{group}.txt").read_text(encoding="utf-8").splitlines()
        queries = [line for line in lines if not line.startswith("#")]
        wrong = [query for query in queries if bool(await search(query)) != is_answered]
        cells.append(f"{len(wrong)}/{len(queries)}")
        if show:
            print(f"  wrongly {'empty' if is_answered else 'full'}: {'; '.join(wrong)}")
    return cells


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


async def main(data, model, show):
    articles, tasks = read_lines(data / "bank-articles.jsonl"), read_lines(data / "bank-questions.jsonl")
    files = {
        each["id"]: f"---\ntitle: {json.dumps(each['title'])}\n---\n{each['content']}" for each in articles
    }
    demo = {str(path): path.read_text(encoding="utf-8") for path in sorted(DEMO.rglob("*.md"))}
    models = {"keywords": None, **({"hybrid": model} if model else {})}
    searches = {mode: product_search(files, name) for mode, name in models.items()}

    recalls = {
        name: await recall(each, tasks) for name, each in {"BM25": PlainBM25(articles), **searches}.items()
    }
    print(f"Recall over {len(tasks)} tasks and {len(articles)} articles")
    print("".join(f"{name:>10}" for name in recalls))
    print("".join(f"{value:>10.3f}" for value in recalls.values()))

    print(f"\n{'Articles':<10}{'Queries':<10}{'Mode':<10}{'Wrongly empty':>15}{'Wrongly full':>15}")
    on_demo = {mode: product_search(demo, name, ("en", "es", "hi")) for mode, name in models.items()}
    for name, by_mode in (("DATA", searches), ("demo", on_demo)):
        for group in ("tuning", "held-out"):
            for mode, search in by_mode.items():
                empty, full = await mistakes(search, group, show)
                print(f"{name:<10}{group:<10}{mode:<10}{empty:>15}{full:>15}")
    return int(any(recalls[mode] < TARGETS[mode] for mode in searches))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="Xenova/all-MiniLM-L6-v2", help="a name on the hub, or a folder")
    parser.add_argument("--no-model", dest="model", action="store_const", const=None)
    parser.add_argument("--show", action="store_true", help="print each query that is misjudged")
    options = parser.parse_args()
    sys.exit(asyncio.run(main(options.data, options.model, options.show)))
