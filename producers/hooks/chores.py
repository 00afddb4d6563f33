"""Which jobs an event calls for."""

from knowq.project import Project
from knowq.settings import load_settings
from producers.client import JobClient
from producers.digest import post_commit_request


def submit_chores(event: str, project: Project, commit: str) -> None:
    settings = load_settings(project.root)
    if event == "post-commit" and (request := post_commit_request(project, settings, commit)):
        JobClient(project.root, settings).submit(request)
