"""Rank texts with bm25s, English stems and stopwords. Reads and writes JSON."""

import json
import sys
import time

import bm25s
import Stemmer

given = json.load(sys.stdin)
options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
began = time.perf_counter()
ranker = bm25s.BM25()
ranker.index(bm25s.tokenize(given["texts"], **options), show_progress=False)
indexed = time.perf_counter()
queries = bm25s.tokenize(given["queries"], return_ids=False, **options)
best, _ = ranker.retrieve(queries, k=5, show_progress=False)
seconds = {"index": indexed - began, "query": (time.perf_counter() - indexed) / len(queries)}
json.dump({"best": best.tolist(), "seconds": seconds}, sys.stdout)
