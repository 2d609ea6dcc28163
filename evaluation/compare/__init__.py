"""Sets runs side by side: entrants.py groups them, analysis.py measures, render.py writes."""
