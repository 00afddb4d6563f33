"""Real servers, processes and files for the tests."""

from tests.support.injected import injection

injection.install()  # Before anything imports knowq: commands also run in the tests' own process.
