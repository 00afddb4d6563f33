"""The public class."""

from knowq.api.agents import Agents
from knowq.api.aging import Aging
from knowq.api.capturing import Capturing
from knowq.api.indexing import Indexing
from knowq.api.noting import Noting
from knowq.api.operating import Operating
from knowq.api.researching import Researching
from knowq.api.teams import Teams


class Knowq(Capturing, Aging, Indexing, Noting, Researching, Teams, Agents, Operating):
    """One project's knowq, with a method for each everyday command.

        knowq = Knowq(".")
        knowq.save("Fares are whole cents", body="Round once, at display.").created
        knowq.search("cents").items[0].title

    A method takes its command's arguments, and its result has that command's `--json` fields.
    What the command would fail on raises `KnowqError`. Each call reads the settings and connects
    anew, so an instance can be kept for as long as a program runs.
    """
