"""nDCG@10 of curate's final batches on Cranfield, beside plain stemmed BM25.

    python -m benchmarks.ranking DATA [FIRST LAST] [--words]

DATA holds docs.jsonl, queries.jsonl and qrels.tsv. The whole command runs, with its default
threshold, over a `folder:` of one file for each abstract. Questions 1 to 100 are for tuning, so
the default is 101 to 225. With the model, most of the time goes into embedding the abstracts.
"""

import argparse
import json
import math
import re
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

import Stemmer

from benchmarks.citing import curated_sources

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


def curated(
    documents: dict[str, str], questions: dict[int, str], by_words: bool
) -> dict[int, list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        for doc, text in documents.items():
            Path(folder, f"{doc}.txt").write_text(text)
        found = curated_sources(Path(folder), list(questions.values()), by_words)
    return {
        number: [Path(each.url).stem for each in sources]
        for number, sources in zip(questions, found, strict=True)
    }


def main(data: Path, first: int, last: int, words: bool) -> None:
    def rows(name: str) -> list[dict[str, str]]:
        return [json.loads(line) for line in (data / name).read_text().splitlines()]

    documents = {row["id"]: f"{row['title']}\n\n{row['text']}" for row in rows("docs.jsonl")}
    questions = {int(row["id"]): row["text"] for row in rows("queries.jsonl")}
    questions = {number: text for number, text in questions.items() if first <= number <= last}
    grades = defaultdict(dict)
    for number, doc, grade in map(str.split, (data / "qrels.tsv").read_text().splitlines()):
        grades[int(number)][doc] = int(grade)
    systems = (curated(documents, questions, words), baseline(documents, questions))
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("first", type=int, nargs="?", default=LAST_TUNING_QUESTION + 1)
    parser.add_argument("last", type=int, nargs="?", default=225)
    parser.add_argument("--words", action="store_true", help="without the model")
    main(**vars(parser.parse_args()))
