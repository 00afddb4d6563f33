"""The command line. Commands parse arguments and print; the work happens elsewhere."""
