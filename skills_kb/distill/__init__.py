"""Turn notebooks into evidence for known skills, drafts, and new skills. A notebook is never run."""
