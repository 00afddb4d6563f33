"""Run jobs: the Celery app, leases, the reconciler and the supervisor."""

import gc

# Set before the imports, which, like a large queue, make many objects and no garbage.
gc.set_threshold(50_000)
