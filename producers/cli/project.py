"""`knowq demo`, `init` and `run`."""

from producers.cli.command import Commands
from producers.cli.invocation import Invocation
from producers.setup import initialise

commands = Commands()


@commands.command("init", "init")
def init(cli: Invocation) -> None:
    """Give this project a local vault and a place for notes. Keeps what exists."""
    outcome = initialise(cli.project)
    lines = [f"{verb.capitalize()} {path}" for verb, paths in outcome.items() for path in paths]
    lines += [
        "",
        "Commit knowz-vaults.md and, once it has notes, .ai-context/.",
        "Add knowz-pending.md to .gitignore: it is your own outbox.",
        f"Local vaults live in {cli.project.state_dir}, which git does not track.",
        "",
        'Next: knowq save "A decision" --body "…", or knowq install claude',
    ]
    cli.emit(outcome, lines)
