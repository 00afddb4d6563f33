import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from knowq.text.words import MOST_QUERY_TERMS, Analyzer, english


def holds(text, query):
    required = english().query(query).required
    return bool(required) and set(required) <= set(english().terms(text))


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("See PaymentRetryPolicy.", "retry policy"),
        ("parseHTTPResponse", "http response"),
        ("max_retry_count and kebab-case", "retries kebab"),
        ("S3Bucket", "s3 buckets"),
        ("We run postgresql", "PostgreSQL"),
        ("We run PostgreSQL", "postgresql"),
        ("เราใช้ฐานข้อมูลใหม่ทุกวัน", "ฐานข้อมูล"),
        ("आज का दिन अच्छा है", "दिन"),
        ("支付回调的超时是三十秒", "超时"),
        ("使用Redis做分布式锁", "redis 锁"),
        ("データベースの移行", "ﾃﾞｰﾀﾍﾞｰｽ"),
        ("데이터베이스를 옮겼다", "데이터베이스"),
        ("Written in C++17", "c++"),
        ("C#, mostly", "C#"),
        ("Notepad++ works", "notepad"),
        ("Crème brûlée in der Straße", "creme brulee STRASSE"),
        (unicodedata.normalize("NFD", "résumé"), "résumé"),
        ("Ｒｅｄｉｓ", "redis"),
        ("data\xadbase\xa0load", "database load"),
        ("the team’s “rollout”—done", "team's rollout"),
        ("كَتَبَ", "كتب"),
        ("To be or not to be", "to be"),
        ("Fixed in v2.1.4.", "2.1.4"),
        ("Fixed in 2.1.4", "v2.1"),
        ("From 2.1.4-2.1.6 on", "2.1.6"),
        ("On python3.11 and py3-2.1.4", "Python 3.11 python3 2.1.4"),
        ("At 10.0.0.1:8080", "10.0.0.1 8080"),
        ("Since 2024-03-04T10:30", "2024 2024-03 10:30"),
        ("版本2.1.4发布", "2.1.4 发布"),
    ],
)
def test_a_text_is_found_by_its_words(text, query):
    assert holds(text, query)


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("दान", "दिन"),
        ("Written in C", "C++"),
        ("Written in C++", "C#"),
        ("时间超过", "超时"),
        ("ข้าว", "ข่าว"),
        ("かき", "かぎ"),
        ("4.1.2", "2.1.4"),
        ("2.1.40", "2.1.4"),
        ("2024-04-03", "2024-03-04"),
        ("10.1.0.0", "10.0.0.1"),
    ],
)
def test_words_that_only_look_alike_differ(text, query):
    assert not holds(text, query)


def test_a_query_weighs_only_what_it_asks_about():
    query = english().query("Why should we use the IT RetryPolicy?")

    assert query.weights == {"use": 1, "it": 1, "retrypolici": 1, "retri": 0.5, "polici": 0.5}
    assert query.required == ("should", "use", "retrypolici")


def test_another_language_has_its_own_stems():
    assert len(set(Analyzer("de").terms("Rechnung Rechnungen"))) == 1
    assert Analyzer("no such language").terms("Rechnungen") == ["rechnu"]
    assert len(set(Analyzer("fr").terms("financées financer FINANCE"))) == 1
    assert len(set(Analyzer("de").terms("Förderungen Foerderung Fo\u0308rderung"))) == 1


def test_keywords_are_as_typed_and_without_repeats():
    text = "Why do the C++ builds of e-mail 2.1.4 fail? A build!"

    assert english().keywords(text) == ["C++", "builds", "e-mail", "2.1.4", "fail"]


def test_a_long_query_is_cut():
    query = english().query(" ".join(f"word{number}" for number in range(100_000)))

    assert len(query.weights) == len(query.required) == MOST_QUERY_TERMS


@given(st.text(st.characters()) | st.text("01.-:/vaB+# 版"))
def test_any_text_holds_its_own_words_and_no_term_is_syntax(text):
    terms = english().terms(text)

    assert set(english().query(text).weights) <= set(terms)
    assert all(
        term and all(c.isalnum() or c in "+#-.:/" or c > "\x7f" for c in term) for term in terms
    )
