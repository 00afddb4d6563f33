"""The capture job: drain the pending queue into vaults."""
