"""Run jobs: the Celery app, leases, the reconciler and the supervisor."""
