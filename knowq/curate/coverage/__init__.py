"""How well the wiki already answers each sub-question, with the pipeline's own verdicts."""
