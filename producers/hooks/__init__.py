"""What agents and git call. A hook never fails, never blocks and never waits for a job."""
