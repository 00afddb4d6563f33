import subprocess
import sys

from knowq.text.words import STEMMERS, Analyzer

WORDS = {"en": "renewals", "de": "wärmepumpen", "fr": "subventions", "pl": "dotacjami"}


def test_the_stems_are_the_same_without_the_c_build():
    code = f"""import sys
sys.modules["Stemmer"] = None
from knowq.text.words import Analyzer
print(*(Analyzer(language).terms(word)[0] for language, word in {WORDS}.items()))"""

    stems = subprocess.check_output([sys.executable, "-X", "utf8", "-c", code]).decode().split()

    assert stems == [Analyzer(code).terms(word)[0] for code, word in WORDS.items()]
    assert stems != [*WORDS.values()]


def test_a_language_has_a_stemmer_or_keeps_a_word_s_first_letters():
    assert all(Analyzer(language).terms("pump") for language in STEMMERS)
    assert Analyzer("vi").terms("renewals") == ["renewa"]
