"""nDCG@10 of curate's final batches on Cranfield, beside plain stemmed BM25.

    python -m benchmarks.ranking DATA [FIRST LAST]

DATA holds docs.jsonl, queries.jsonl and qrels.tsv. The whole command runs, with its default
threshold, over a `folder:` of one file for each abstract. Questions 1 to 100 are for tuning.
"""

import json
import math
import re
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

import Stemmer

from tests.support.cli import Knowq, isolated_environment

K1, B = 1.5, 0.75
LAST_TUNING_QUESTION = 100
LUCENE_STOPWORDS = """a an and are as at be but by for if in into is it no not of on or such that
    the their then there these they this to was will with"""


def ndcg(ranking: list[str], grades: dict[str, int]) -> float:
    def gain(values: list[int]) -> float:
        return sum(value / math.log2(rank + 2) for rank, value in enumerate(values[:10]))

    return gain([grades.get(doc, 0) for doc in ranking]) / gain(sorted(grades.values())[::-1])


def baseline(documents: dict[str, str], questions: dict[int, str]) -> dict[int, list[str]]:
    """Shares no code with the product."""
    stemmer, stopwords = Stemmer.Stemmer("english"), set(LUCENE_STOPWORDS.split())

    def terms(text: str) -> list[str]:
        return stemmer.stemWords([w for w in re.findall(r"\w\w+", text) if w not in stopwords])

    counts = {doc: Counter(terms(text)) for doc, text in documents.items()}
    mean_length = mean(count.total() for count in counts.values())
    postings = defaultdict(dict)
    for doc, count in counts.items():
        damping = K1 * (1 - B + B * count.total() / mean_length)
        for term, n in count.items():
            postings[term][doc] = n / (n + damping)
    rankings = {}
    for number, question in questions.items():
        scores = Counter()
        for term in terms(question):
            having = len(postings[term])
            idf = math.log(1 + (len(counts) - having + 0.5) / (having + 0.5))
            scores.update({doc: idf * weight for doc, weight in postings[term].items()})
        rankings[number] = [doc for doc, _ in scores.most_common(10)]
    return rankings


def curated(documents: dict[str, str], questions: dict[int, str]) -> dict[int, list[str]]:
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        (project / "docs").mkdir(parents=True)
        for doc, text in documents.items():
            (project / "docs" / f"{doc}.txt").write_text(text)
        environment = isolated_environment(Path(scratch))
        knowq = Knowq(project, environment).with_env(KNOWQ_LEASE_SECONDS=None)
        asked = [f"--question={text}" for text in questions.values()]
        metadata = Path(knowq.json("plan", "Aeronautics", *asked)["project_path"], ".metadata")
        try:
            knowq("curate", "--search", "folder:docs")
        finally:
            knowq("down")
        batches = (f".candidates.batch.sq-{n + 1:02}.json" for n in range(len(questions)))
        return {
            number: [Path(each["url"]).stem for each in json.loads((metadata / name).read_text())]
            for number, name in zip(questions, batches, strict=True)
        }


def main(data: Path, first: int = 1, last: int = 225) -> None:
    def rows(name: str) -> list[dict[str, str]]:
        return [json.loads(line) for line in (data / name).read_text().splitlines()]

    documents = {row["id"]: f"{row['title']}\n\n{row['text']}" for row in rows("docs.jsonl")}
    questions = {int(row["id"]): row["text"] for row in rows("queries.jsonl")}
    questions = {number: text for number, text in questions.items() if first <= number <= last}
    grades = defaultdict(dict)
    for number, doc, grade in map(str.split, (data / "qrels.tsv").read_text().splitlines()):
        grades[int(number)][doc] = int(grade)
    systems = (curated(documents, questions), baseline(documents, questions))
    splits = {
        "tuning": [n for n in questions if n <= LAST_TUNING_QUESTION],
        "held out": [n for n in questions if n > LAST_TUNING_QUESTION],
    }
    for name, numbers in splits.items():
        if numbers:
            ours, bm25 = (mean(ndcg(ranked[n], grades[n]) for n in numbers) for ranked in systems)
            print(f"{name}, {len(numbers)} questions: knowq {ours:.3f}, BM25 {bm25:.3f}, ", end="")
            print(f"ratio {ours / bm25:.1%}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 4):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
