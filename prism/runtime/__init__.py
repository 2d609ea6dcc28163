"""Code that runs inside the sandbox, and of which `pipeline.py` holds the parts that it needs.

These modules import project code only as `from module import name`, and work with pandas 2.2 and
scikit-learn 1.4 as well (a remote sandbox may have no newer ones). A script evaluates its annotations, so
what it may hold defines each name before it annotates with it.
"""
