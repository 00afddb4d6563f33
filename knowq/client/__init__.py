"""Submit jobs, wait for them, and start the embedded stack."""
