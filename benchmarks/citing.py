"""On a real folder, is the source to cite in the top three, and is a question without one weak?

    python -m benchmarks.citing FOLDER QUESTIONS [--words]

QUESTIONS is one of the `*_questions.tsv` here whose first column has ends of paths. Each names its
folder.
"""

import argparse
from pathlib import Path

from benchmarks import harness
from knowq.research.details import SourceDetails, read_details
from knowq.research.layout import ResearchProject


def curated_sources(
    folder: Path, questions: list[str], by_words: bool
) -> list[list[SourceDetails]]:
    """Each question's batch, from the whole command with its defaults."""
    with harness.private_knowq(**{} if by_words else harness.with_model()) as knowq:
        asked = [f"--question={text}" for text in questions]
        project = ResearchProject(Path(knowq.json("plan", "Trial", *asked)["project_path"]))
        knowq("index")  # It fetches the model.
        seconds = harness.timed(lambda: knowq("curate", "--search", f"folder:{folder.resolve()}"))
        details = [read_details(project, f"sq-{n + 1:02}") for n in range(len(questions))]
    print(f"The curate took {seconds:.0f} s, by {', '.join({d.verdicts_by for d in details})}.")
    return [each.sources for each in details]


def main(folder: Path, questions: Path, words: bool) -> None:
    rows = [line.split("\t") for line in questions.read_text().splitlines() if line[0] != "#"]
    found = curated_sources(folder, [question for _, question in rows], words)
    cited, answered, weak = [], [], []
    for (right, question), sources in zip(rows, found, strict=True):
        paths = [each.url.rpartition(".")[0] for each in sources[:3]]
        is_answered = any(each.answers for each in sources)
        if right == "-":
            weak.append(is_right := not is_answered)
        else:
            cited.append(is_right := any(path.endswith(tuple(right.split())) for path in paths))
            answered.append(is_answered)
        if not is_right or is_answered == (right == "-"):
            shown = [(each.title, each.answers, each.passage[:100]) for each in sources[:1]]
            print(f"  missed: {question} {shown}")
    print(f"In the top three: {sum(cited)} of {len(cited)}. Called answered: {sum(answered)}.")
    print(f"Weak, of those that the folder cannot answer: {sum(weak)} of {len(weak)}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--words", action="store_true", help="without the model")
    main(**vars(parser.parse_args()))
