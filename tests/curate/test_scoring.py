import subprocess
import sys
from datetime import date

import pytest

from knowq.curate.providers.catalog import Hit
from knowq.curate.publishers import publisher_of
from knowq.curate.scores.relevance import ANSWERS
from tests.support import curated
from tests.support.curated import TODAY

ENGLISH = "How do smart meters affect household electricity consumption in winter?"
LONG = f"{ENGLISH} Which tariffs, displays, incentives and regional programmes matter most?"
GERMAN = "Welche Förderung gibt es für Wärmepumpen im Altbau?"


def scorer(query=ENGLISH, *arguments, **options):
    return curated.scorer(query, *arguments, **options)


def score(judge, text, url="https://unknown.example/a", published=None):
    [scored] = judge.rank([Hit(url, text, "", "searxng", published)])
    return scored.dimensions.score


@pytest.mark.parametrize(
    ("query", "language", "text"),
    [
        (ENGLISH, "en", "Do smart meters cut electricity use? What households told us"),
        (ENGLISH, "en", "Smart metering and consumption: a field trial"),
        (LONG, "en", "Smart meters and household consumption"),
        (GERMAN, "de", "Wärmepumpenförderung: Was Eigentümer wissen müssen"),
        (GERMAN, "de", "Foerderungen fuer die Waermepumpe in Altbauten"),
        ("Wie hoch ist die Wärmepumpenförderung?", "de", "Förderung von Wärmepumpen"),
        ("热泵补贴政策", "zh", "北京发布热泵补贴新政策"),
    ],
)
def test_a_relevant_hit_from_an_unknown_host_passes(query, language, text):
    assert score(scorer(query, language), text) >= 0.5


@pytest.mark.parametrize(
    ("query", "language", "text"),
    [
        (ENGLISH, "en", "Baby names in 2026: 4,120 Olivias, up 3.5% on 2025"),
        (ENGLISH, "en", "Household size in 2026: 2.36 people in 28.4 million homes"),
        (ENGLISH, "en", "Winter mortality by household type, 2026: 13,400 deaths, up 2%"),
        (GERMAN, "de", "Förderung des Spitzensports 2026: 331 Millionen Euro, plus 7 %"),
    ],
)
def test_an_off_topic_hit_from_a_top_authority_does_not(query, language, text):
    assert score(scorer(query, language), text, "https://www.ons.gov.uk/a", TODAY) < 0.5


def test_a_source_that_does_not_answer_is_never_primary_whatever_its_digits():
    judge = scorer("How is refrigerant recycled at the end of life?")
    notice = "Party: recycling bins at the end of the hall. Life begins at 40! 12 May, 7 pm, £5"
    answer = "At the end of its life, refrigerant is drawn off and recycled"
    url = "https://www.ons.gov.uk/a"
    assert score(judge, notice, url, TODAY) < min(score(judge, answer, url), 0.8)


def test_pairs_of_letters_that_straddle_two_words_are_not_missed():
    hit = Hit("https://a.example", "北京：热泵的补贴有新政策", "", "searxng")
    assert scorer("热泵补贴政策", "zh").assessor.of_snippets([hit])[0] >= ANSWERS


def test_a_page_that_answers_is_judged_and_quoted_by_its_text():
    judge = scorer("How is refrigerant recycled at the end of life?").assessor
    hit = Hit("https://a.example", "Heat pumps", "All about **recycling** them …", "searxng")
    answer = "At the end of its life, the refrigerant is drawn off and recycled."
    body = "Menu\n\n" + "Pumps hum in the garden.\n\n" * 60 + f"## Disposal\n\n{answer}"

    assert judge.of_snippets([hit])[0] < ANSWERS <= judge.of_page(hit, 0, body).relevance
    assert judge.of_page(hit, 0, body).passage == answer
    assert judge.of_page(hit, 0, body).matched == ["refrigerant", "recycled", "end", "life"]
    assert judge.of_page(hit, 0, "").matched == ["recycled"]
    assert judge.of_page(hit, 0, "").passage == "All about recycling them …"


def test_meaning_counts_for_web_hits(model_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("KNOWQ_HOME", str(tmp_path))
    judge = scorer(models=model_folder)
    in_other_words = "Digital power monitors lower the energy that homes use in the cold months"
    assert score(judge, in_other_words) >= 0.5 > score(scorer(), in_other_words)
    stray = "Winter mortality by household type, 2026: 13,400 deaths, up 2%"
    assert score(judge, stray, "https://www.ons.gov.uk/a", TODAY) < 0.5


def test_a_model_that_fails_leaves_the_words_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("KNOWQ_HOME", str(tmp_path))
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("damaged")
    judge = scorer(models=tmp_path)
    assert score(judge, ENGLISH) == score(scorer(), ENGLISH)
    models = judge.assessor.models
    assert models.means == "words" and "Only words" in models.warnings[0]


def test_judging_by_words_loads_no_model():
    code = "import sys, knowq.curate.job; sys.exit(bool({'numpy', 'onnxruntime'} & {*sys.modules}))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_authority():
    judge = scorer(market="eu", candidate_domains=["trade.example"])
    expected = {
        "https://ec.europa.eu/eurostat/web": 1,
        "https://www.mckinsey.com/a": 0.85,
        "https://energy.gov/a": 0.9,
        "https://news.trade.example/a": 0.8,
        "https://mckinsey.com.evil.example/a": 0.5,
        "https://notmckinsey.com/a": 0.5,
        "https://gov.example.com/a": 0.5,
        "https://reddit.com/r/a": 0.3,
        "https://eur-lex.europa.eu/eli/reg/2016/679/oj": 0.3,
    }
    assert {url: judge.authority(url, "searxng") for url in expected} == expected


def test_newer_more_specific_and_less_repeated_hits_score_higher():
    judge = scorer()
    assert score(judge, ENGLISH, published=TODAY) > score(
        judge, ENGLISH, published=date(2015, 1, 1)
    )
    assert score(judge, f"{ENGLISH} Down 3.4% in 900 homes") > score(judge, ENGLISH)
    texts = {"first": "Dutch trial", "copy": "Dutch trial", "other": "Irish survey"}
    hits = [Hit(f"https://{name}.example", ENGLISH, text, "") for name, text in texts.items()]
    ranked = judge.rank([*hits, Hit("https://FIRST.example?utm_x=1", "", "", "")])
    assert [each.hit for each in ranked] == [hits[0], hits[2], hits[1]]


def test_publishers_are_registrable_domains():
    hosts = ["a.b.bbc.co.uk", "WWW.Destatis.de", "docs.amt.example", "192.0.2.7:80", "www.gov.uk"]
    expected = ["bbc.co.uk", "destatis.de", "amt.example", "192.0.2.7", "www.gov.uk"]
    hosts += ["team.github.io", "www.müller.de", "shop.xn--mller-kva.de.", "[2001:db8::1]", "wiki"]
    expected += ["github.io", "müller.de", "xn--mller-kva.de", "2001:db8::1", "wiki"]
    assert [publisher_of(f"https://{host}/x") for host in hosts] == expected
