"""Inject faults under load, then check that nothing was lost, doubled or stranded."""
