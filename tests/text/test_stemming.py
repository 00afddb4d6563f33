import subprocess
import sys

from knowq.text.stemming import _ALGORITHMS, stemmer_for

WORDS = {"en": "renewals", "de": "wärmepumpen", "fr": "subventions", "pl": "dotacjami"}


def test_the_stems_are_the_same_without_the_c_build():
    code = f"""import sys
sys.modules["Stemmer"] = None
from knowq.text.stemming import stemmer_for
print(*(stemmer_for(language)(word) for language, word in {WORDS}.items()))"""

    stems = subprocess.check_output([sys.executable, "-X", "utf8", "-c", code]).decode().split()

    assert stems == [stemmer_for(code)(word) for code, word in WORDS.items()] != [*WORDS.values()]


def test_a_language_has_a_stemmer_or_none():
    assert all(map(stemmer_for, _ALGORITHMS))
    assert stemmer_for("zh") is None
