"""Both errors of the credential check, on text that others wrote.

    python -m benchmarks.credentials [--gitleaks DIR] [--detect-secrets DIR] [--credsweeper DIR]
        [--noseyparker DIR] [--prose REPOSITORY ...] [--scanner NAME] [--show]

The first four are checkouts of those scanners, whose test cases count what is missed. The
documents and commit messages of each REPOSITORY count false alarms. `--scanner` measures
detect-secrets or credsweeper in knowq's place; install it first.
"""

import argparse
import ast
import json
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import yaml

from knowq.text.credentials import find_credential

_DOCUMENTS = (".md", ".mdx", ".rst", ".adoc", ".asc")
_GO_STRING = r'`([^`]*)`|"((?:[^"\\\n]|\\.)*)"'


def gitleaks_cases(checkout: Path) -> Iterator[str]:
    """The true positives that its rules spell out. It generates the rest from its own patterns."""
    for path in sorted(checkout.glob("cmd/generate/config/rules/*.go")):
        for cases in re.findall(r"(?ms)^\ttps :?= [^\n]*[{,]$(.*?)^\t[})]", path.read_text()):
            for raw, quoted in re.findall(rf"(?m)^\t\t(?:{_GO_STRING}),", cases):
                yield raw or quoted.encode().decode("unicode_escape")


def detect_secrets_cases(checkout: Path) -> Iterator[str]:
    """The literal payloads that its plugins' tests expect to be flagged, but for IP addresses."""
    for path in sorted(checkout.glob("tests/plugins/*_test.py")):
        for node in ast.walk(ast.parse(path.read_text())) if "ip_public" not in path.name else ():
            match node:
                case ast.Tuple([ast.Constant(str(payload)), ast.Constant(True)]):
                    yield payload


def credsweeper_cases(checkout: Path) -> Iterator[str]:
    """What it expects to find in its samples, but for bare UUIDs, salts and nonces."""
    for finding in json.loads((checkout / "tests/data/output.json").read_text()):
        if finding["rule"] not in ("UUID", "Salt", "Nonce"):
            yield "\n".join(each["line"] for each in finding["line_data_list"])


def noseyparker_cases(checkout: Path) -> Iterator[str]:
    """The examples of its rules for secrets. Others are for hashes and identifiers."""
    for path in sorted(checkout.glob("crates/noseyparker/data/default/builtin/rules/*.yml")):
        for rule in yaml.safe_load(path.read_text())["rules"]:
            categories = rule.get("categories", ())
            if "secret" in categories and "hashed" not in categories:
                yield from map(str, rule["examples"])


def documents(repository: Path) -> list[str]:
    paths = (each for each in sorted(repository.rglob("*")) if each.suffix in _DOCUMENTS)
    return [each.read_text(errors="replace") for each in paths if each.is_file()]


def commit_messages(repository: Path) -> list[str]:
    log = subprocess.check_output(["git", "-C", repository, "log", "-z", "--format=%B"])
    return log.decode(errors="replace").split("\0")[:-1]


def scanner(name: str) -> Callable[[str], object]:
    if name == "detect-secrets":
        from tempfile import NamedTemporaryFile

        from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
        from detect_secrets.core.scan import scan_file
        from detect_secrets.settings import get_settings

        plugins = (each.__name__ for each in get_mapping_from_secret_type_to_class().values())
        get_settings().configure_plugins([{"name": p} for p in plugins if "IPPublic" not in p])

        def scan(text: str) -> object:
            with NamedTemporaryFile("w", suffix=".md") as file:
                print(text, file=file, flush=True)
                return next(scan_file(file.name), None)

        return scan
    if name == "credsweeper":
        from credsweeper import CredSweeper, StringContentProvider

        sweeper = CredSweeper()

        def sweep(text: str) -> object:
            sweeper.credential_manager.clear_credentials()
            sweeper.scan([StringContentProvider(text.splitlines())], None)
            sweeper.post_processing(None)
            found = sweeper.credential_manager.get_credentials()
            return any(each.rule_name not in ("UUID", "Salt", "Nonce") for each in found)

        return sweep
    return find_credential


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sets = {
        "gitleaks": gitleaks_cases,
        "detect-secrets": detect_secrets_cases,
        "credsweeper": credsweeper_cases,
        "noseyparker": noseyparker_cases,
    }
    for name in sets:
        parser.add_argument(f"--{name}", dest=name, type=Path)
    parser.add_argument("--prose", nargs="*", type=Path, default=[])
    parser.add_argument("--scanner", choices=("detect-secrets", "credsweeper"))
    parser.add_argument("--show", action="store_true", help="print each case that is missed")
    given = parser.parse_args()
    flags = scanner(given.scanner)
    for name, read in sets.items():
        if checkout := vars(given)[name]:
            cases = sorted(set(read(checkout)))
            missed = [each for each in cases if not flags(each)]
            print(f"{name}: misses {len(missed)} of {len(cases)} ({len(missed) / len(cases):.0%})")
            for each in missed if given.show else ():
                print(f"  {each[:160]!r}")
    for read in (documents, commit_messages) if given.prose else ():
        texts = [text for repository in given.prose for text in read(repository)]
        began = time.process_time()
        alarms = sum(bool(flags(text)) for text in texts)
        speed = sum(map(len, texts)) / 1e6 / (time.process_time() - began)
        share = f"{alarms} of {len(texts):,} ({alarms / len(texts):.2%})"
        print(f"{read.__name__}: flags {share}, at {speed:.2f} MB a second of CPU")


if __name__ == "__main__":
    main()
