"""Who proposes pipelines: the skills, an LLM, or an author that you register."""
