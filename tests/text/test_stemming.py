import sys

from knowq.text import stemming

WORDS = {"en": "renewals", "de": "wärmepumpen", "fr": "subventions", "pl": "dotacjami"}


def test_the_python_library_gives_the_same_stems(monkeypatch):
    def stems():
        return [stemming.stemmer_for(language)(word) for language, word in WORDS.items()]

    usual = stems()
    monkeypatch.setattr(stemming, "Stemmer", None)
    monkeypatch.setitem(sys.modules, "Stemmer", None)
    monkeypatch.delitem(sys.modules, "snowballstemmer", raising=False)
    assert stems() == usual != list(WORDS.values())
    assert stemming.stemmer_for("zh") is None
