"""Python runs this in each process that a test starts, since its folder is on PYTHONPATH."""

import injection

injection.install()
