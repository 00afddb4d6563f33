"""Real servers, processes and files for the tests."""
