"""What the tests add to knowq's processes, so that the product needs no switches for them.

A process crashes or freezes at a named point if `faults/`, beside its KNOWQ_HOME, has a file
called `<point>@<n>` with a signal's name. The first one to get there takes the file, notes its pid
in `<file>.hit`, and sends itself that signal.
"""

import os
import sys
from functools import partial, wraps
from importlib.machinery import PathFinder

WITH_COUNTING_KIND = "/with-the-counting-kind"
"""On PYTHONPATH, which is all that the embedded stack inherits, it registers that kind."""

_FILES, _DIGEST = "knowq.system.files", "knowq.digest.job:Digest"
_QUEUE = "knowq.capture.queue.files:Queue"
_SENDER = "knowq.capture.delivery.knowz_sender:KnowzSender"
_EDITOR = "knowq.vaults.folder.editor:FolderEditor"

# The point; whether it is before or after a function; that function; and one that must be calling.
POINTS = [
    ("outbox.retired", "before", f"{_FILES}:_require_sole_holder", "_swap"),
    ("outbox.replaced", "after", "knowq.project.outbox:Outbox._swap", None),
    ("outbox.carried", "before", "knowq.project.late_writes:ReplacedCopy.mark_carried", None),
    ("capture.keyed", "after", "knowq.project.outbox:Outbox.rewrite", "migrate"),
    ("capture.copied", "after", f"{_QUEUE}._copy_to_root", None),
    ("capture.moved", "after", f"{_QUEUE}._remove_from", "migrate"),
    ("capture.cleanup", "after", "knowq.capture.job:_combined", None),
    ("capture.sent", "after", "knowq.capture.preflight:in_order", "deliver@local"),
    ("capture.confirmed", "after", "knowq.capture.delivery.local:deliver", None),
    ("capture.kept", "before", f"{_EDITOR}._write_files", None),
    ("capture.drafted", "before", f"{_FILES}:_require_sole_holder", "_write_files"),
    ("capture.sent", "after", f"{_EDITOR}._write_files", None),
    ("capture.confirmed", "after", f"{_EDITOR}._commit", None),
    ("capture.claimed", "before", f"{_SENDER}._settle", None),
    ("capture.sent", "after", f"{_SENDER}._announce", None),
    ("capture.answered", "before", "knowq.vaults.knowz.ledger:OpenEntry.add_receipt", "_settle"),
    ("capture.confirmed", "after", "knowq.vaults.knowz.ledger:OpenEntry.add_receipt", "_settle"),
    ("share.switched", "before", "knowq.setup.sharing:move_items", None),
    ("share.written", "before", "knowq.vaults.local:LocalVault.note_moved", None),
    ("digest.drafted", "before", "knowq.jobs.steps:Step.check_lease", "write@folder"),
    ("digest.written", "before", f"{_DIGEST}._clear", None),
    ("digest.cleared", "before", f"{_DIGEST}._conclude", None),
    ("digest.staged", "after", "knowq.git.stage:stage", None),
    ("digest.amended", "after", "knowq.git.stage:amend", None),
    ("digest.finished", "after", f"{_DIGEST}._conclude", None),
    ("harvest.proposed", "after", "knowq.harvest.proposals:Proposals.propose", None),
    ("review.saved", "before", "knowq.harvest.proposals:Proposals.accept", None),
    ("curate.curator.searched", "before", "knowq.curate.scores.dimensions:Scorer.rank", None),
    ("curate.page.cached", "after", "knowq.research.cache:FetchCache.write", None),
    ("curate.batch.written", "after", "knowq.curate.curator:_FolderCurator._leave", None),
    ("curate.batch.written", "after", "knowq.curate.curator:_WebCurator._read_all", None),
    ("curate.page.sent", "after", "knowq.curate.fetch.pages:PageStore.put", None),
    ("curate.cleared", "after", "knowq.research.candidates:Scratch.remove", None),
    ("curate.merged", "after", "knowq.curate.job:_merge", None),
    ("curate.metrics.written", "after", "knowq.research.details:record_row", None),
    ("curate.published", "after", "knowq.curate.job:_publish", None),
]
_COROUTINE = 0x80  # As in `inspect`, which is too slow to import into every process.


def install():
    if any(hasattr(finder, "is_injection") for finder in sys.meta_path):
        return  # A process may import this under two names.
    for point, when, target, caller in POINTS:
        wrap(target, partial(_reaching, point, when, caller))
    wrap("workers.runner:Runner._attempt", _around_a_step)
    wrap("knowq.jobs.kinds:registered", _with_counting_kind)
    wrap("producers.hooks.entry:_after", _stretched)
    after_import("knowq.agents.trigger", partial(_stretch, "_PATIENCE_SECONDS"))
    after_import("knowq.agents.hooks", partial(_stretch, "_PROMPT_SECONDS"))
    sys.meta_path.insert(0, _Finder)


def reach(point, caller=None):
    """`caller` is the name of a function that must be on the stack, perhaps with `@module`."""
    folder = f"{os.environ.get('KNOWQ_HOME', '/nowhere').rpartition('/')[0]}/faults"
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        is_armed = name.partition("@")[0] == point and not name.endswith((".taken", ".hit"))
        if is_armed and (caller is None or _is_calling(caller)) and _strike(f"{folder}/{name}"):
            return


def _strike(armed):
    import signal

    try:
        os.rename(armed, f"{armed}.taken")
    except FileNotFoundError:
        return False
    with open(f"{armed}.taken", "r+") as file:
        action = signal.Signals[file.read()]
        file.seek(0)
        file.truncate(file.write(str(os.getpid())))
    os.rename(f"{armed}.taken", f"{armed}.hit")
    os.kill(os.getpid(), action)
    return True


def _is_calling(caller):
    function, _, module = caller.partition("@")
    frame = sys._getframe()
    while frame := frame.f_back:
        if frame.f_code.co_name == function and frame.f_globals["__name__"].endswith(module):
            return True
    return False


def _reaching(point, when, caller, function):
    def at(moment):
        if moment == when:
            reach(point, caller)

    def plain(*arguments, **options):
        at("before")
        result = function(*arguments, **options)
        at("after")
        return result

    async def awaited(*arguments, **options):
        at("before")
        result = await function(*arguments, **options)
        at("after")
        return result

    return awaited if function.__code__.co_flags & _COROUTINE else plain


def _around_a_step(attempt):
    """Each task has the points `<task>.claimed` and `<task>.recorded`."""

    def claimed(runner, wake_up, lease):
        reach(f"{wake_up.task_name}.claimed")
        record = attempt(runner, wake_up, lease)
        return _reaching(f"{wake_up.task_name}.recorded", "after", None, lambda: record())

    return claimed


def _with_counting_kind(registered):
    def with_it():
        if WITH_COUNTING_KIND not in os.environ.get("PYTHONPATH", ""):
            return registered()
        from tests.support.counting_kind import KIND

        return {**registered(), KIND.name: KIND}

    return with_it


def _stretched(after):
    """A hook's deadline, so that results do not depend on how busy the machine is."""
    return lambda seconds, action: after(
        seconds * int(os.environ.get("TEST_HOOK_STRETCH", 1)), action
    )


def _stretch(name, module):
    setattr(module, name, getattr(module, name) * int(os.environ.get("TEST_HOOK_STRETCH", 1)))


# Changing a module as soon as it is loaded, before another can import a name from it

_changes = {}


def after_import(module, change):
    if module in sys.modules:
        change(sys.modules[module])
    else:
        _changes.setdefault(module, []).append(change)


def wrap(target, wrapper):
    """Replace `module:function` or `module:Class.method` by `wrapper` of it."""
    module, _, path = target.partition(":")
    owner_name, _, name = path.rpartition(".")

    def change(loaded):
        owner = getattr(loaded, owner_name, None) if owner_name else loaded
        if function := getattr(owner, name, None):  # Else test_injection.py fails, and names it.
            setattr(owner, name, wraps(function)(wrapper(function)))

    after_import(module, change)


class _Finder:
    is_injection = True

    @staticmethod
    def find_spec(name, path=None, target=None):
        if name not in _changes or not (spec := PathFinder.find_spec(name, path)):
            return None
        load = spec.loader.exec_module

        def load_and_change(module):
            load(module)
            for change in _changes[name]:
                change(module)

        spec.loader.exec_module = load_and_change
        return spec
