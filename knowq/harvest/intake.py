"""`knowq harvest`. The command itself reads the memory, since no worker may see a user's home."""

import os
from contextlib import closing

from knowq.harvest.memory import memory_folders, read_memories
from knowq.harvest.messages import HarvestArguments, HarvestResult
from knowq.harvest.proposals import Proposals
from knowq.jobs.messages import JobRequest, JobRunner
from knowq.project.root import Project


def run_harvest(project: Project, runner: JobRunner) -> HarvestResult:
    places = memory_folders(project)
    folders = [each for each in places if each.is_dir()]
    if not folders:
        runner.notice(f"Claude Code has no memory of this project in {places[0]}.")
    reading = read_memories(folders)
    with closing(Proposals(project)) as proposals:
        proposals.hand_over(reading.memories, withdrawn=reading.personal)
    arguments = HarvestArguments(run=os.urandom(6).hex())
    request = JobRequest.of("harvest", project.root, arguments, [proposals.path])
    own = {"personal": len(reading.personal), "folders": [*map(str, folders)]}
    result = runner.run(request, HarvestResult)
    return result.model_copy(update=own | {"warnings": reading.problems})
