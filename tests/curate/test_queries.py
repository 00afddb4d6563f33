from datetime import date

import pytest

from knowq.curate.language import Language, detect_language
from knowq.curate.markets import Market, resolve_market
from knowq.curate.providers.catalog import traits_of
from knowq.curate.queries import Known, QueryWriter
from knowq.research.plan import Question

GERMAN = {
    "query": "Welche Förderung gibt es für Wärmepumpen im Altbau?",
    "search_guidance": "Prefer official statistics on heat pump subsidies in older buildings.",
    "theme_label": "Förderung Wärmepumpe",
    "candidate_domains": ["eur-lex.europa.eu/eli", "bafa.de", "kfw.de"],
}


def queries(provider="searxng", known=None, market="dach", language="de", topic="Heizen", **fields):
    question = Question(id="q", **(fields if "query" in fields else GERMAN | fields))
    resolved = resolve_market(market).market if isinstance(market, str) else market
    writer = QueryWriter(question, Language(language), resolved, known, date(2026, 3, 1), topic)
    return writer.for_provider(traits_of(provider))


def test_an_uncovered_question_uses_the_guidance_the_domains_and_the_market():
    assert [(query.language, query.with_site) for query in queries()] == [
        ("de", "Welche Förderung gibt es für Wärmepumpen im Altbau?"),
        ("en", "Förderung Wärmepumpen heat pump subsidies older buildings"),
        ("de", "Förderung Wärmepumpen Altbau Studie"),
        ("de", "Förderung Wärmepumpen Altbau Statistik Deutschland"),
        ("de", "Förderung Wärmepumpen Altbau 2026"),
        ("de", "site:bafa.de Förderung Wärmepumpen Altbau"),
        ("de", "site:destatis.de Förderung Wärmepumpen Altbau 2026"),
    ]


def test_a_covered_question_asks_for_what_the_pages_omit_and_for_news():
    known = Known("Förderung und Kosten der Wärmepumpe, auch Wartung", date(2025, 6, 1))
    asked = "Förderung, Kosten und Wartung von Wärmepumpen im Denkmalschutz"
    *gaps, recent = queries(known=known, query=asked, theme_label="Wärmepumpe")
    assert 2 <= len(gaps) <= 4
    assert all("Denkmalschutz" in query.text and "Kosten" not in query.text for query in gaps)
    assert recent.since == date(2025, 6, 1)
    narrowed = queries(known=known, query=asked, theme_label="Kosten")[0]
    assert narrowed.text == "Kosten Wärmepumpen Denkmalschutz Deutschland"


@pytest.mark.parametrize(
    ("question", "keywords"),
    [
        ("Gilt die E-Rechnung für B2B-Umsätze?", "E-Rechnung B2B-Umsätze"),
        ("Was kostet das 1,5-Grad-Ziel, was der CO₂-Preis?", "kostet 1,5-Grad-Ziel CO2-Preis"),
        ("Kosten/Nutzen von ZUGFeRD 2.3 nach 2014/55/EU.", "Kosten Nutzen ZUGFeRD 2.3 2014/55/EU"),
        ("Ist C++ oder C# für Heiz- und Kühl-Apps besser?", "C++ C# Heiz Kühl-Apps besser"),
    ],
)
def test_what_is_written_as_one_word_is_searched_as_one(question, keywords):
    assert queries(query=question, topic="")[2].text == f"{keywords} Studie"


def test_only_a_short_question_that_lacks_the_topic_is_given_it():
    def texts(question, provider="searxng"):
        return [
            q.text for q in queries(provider, language="en", topic="Heat pumps", query=question)
        ]

    short = "Which grants exist?"
    assert all(text.startswith("Heat pumps ") for text in texts(short))
    assert texts(short, "wikipedia") == ["Heat pumps grants"]
    for question in ("Which pumps are quiet?", "Do dynamic tariffs lower running costs?"):
        assert texts(question)[0] == question


@pytest.mark.parametrize("provider", ["searxng", "openalex", "wikipedia"])
@pytest.mark.parametrize("covered", [False, True])
@pytest.mark.parametrize(
    ("question", "topic", "subject"),
    [
        ("What yields does kelp farming reach?", "", "kelp"),
        ("Which factors typically influence the longevity of tin roofs?", "", "tin"),
        ("How significantly does electrification affect employment in Oslo?", "", "Oslo"),
        ("Do insurers, regulators, investors or consumers distrust eel?", "Eel fishing", "eel"),
        ("Which permits are needed?", "Kelp farming", "Kelp"),
    ],
)
def test_every_query_keeps_the_subject(provider, covered, question, topic, subject):
    known = Known(f"{subject} farming roofs", None) if covered else None
    fields = {"query": question, "search_guidance": "field trials, northern coastal regions"}
    written = queries(provider, known, "uk", "en", topic, **fields)
    assert written and all(subject in query.text for query in written)


def test_an_authoritys_pattern_never_loses_the_subject():
    source = {"domain": "amt.example", "category": None, "search_pattern": "site:amt.example PDF"}
    market = Market(code="x", countries=None, authority_sources=[source])
    last = queries(market=market, candidate_domains=[])[-1]
    assert last.with_site == "site:amt.example Förderung Wärmepumpen Altbau PDF"


@pytest.mark.parametrize("market", ["dach", "global", "cn", "nordics"])
@pytest.mark.parametrize(
    "question",
    ["Why?", "Statistik Studie 2026", "热泵补贴政策", "x" * 3000, "langes Wort " * 300],
    ids=len,
)
def test_counts_and_limits_hold_for_any_question(market, question):
    full = queries(market=market, query=question)
    narrowed = queries(market=market, query=question, known=Known(question, None))
    assert 5 <= len({query.with_site for query in full}) <= 7
    assert 3 <= len({query.with_site for query in narrowed}) <= 5
    for query in full + narrowed:
        assert len(query.with_site) <= 400 and len(query.with_site.split()) <= 50


def test_keyword_providers_get_few_plain_queries():
    asked = "What do heat* pumps cost, per kWh, in old terraced houses?"
    for provider, most in (("openalex", 2), ("wikipedia", 1)):
        written = queries(provider, language="en", query=asked)
        assert 1 <= len(written) <= most
        assert all(query.text.replace(" ", "").isalnum() and not query.site for query in written)


def test_own_queries_replace_the_generated_ones_but_give_searxng_no_commands():
    written = queries(queries=["!!g :fr <3 BEG Richtlinie", " ", '"KfW 458" site:kfw.de'])
    assert [query.text for query in written] == ["g fr 3 BEG Richtlinie", '"KfW 458" site:kfw.de']


@pytest.mark.parametrize(
    ("text", "likely", "language"),
    [
        ("Was kostet eine Wärmepumpe?", ["en", "de"], "de"),
        ("What was the cost of a heat pump?", ["de"], "en"),
        ("Wärmepumpe Kosten", ["de-DE", "en"], "de"),
        ("Quel est le coût des pompes à chaleur ?", ["en"], "fr"),
        ("Wärmepumpe Kosten", ["German", "de"], "de"),
        ("热泵", ["", "zh"], "zh"),
    ],
)
def test_a_question_is_stemmed_in_its_own_language(text, likely, language):
    assert detect_language(text, likely) == language
