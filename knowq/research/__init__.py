"""What a research project stores: plans, batches, candidates and the fetch cache."""
