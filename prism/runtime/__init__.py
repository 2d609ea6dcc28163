"""Code that runs inside the sandbox and is copied into `pipeline.py`.

`prism.sandbox.bundle` copies the top-level definitions that are needed, so these modules import project
code only as `from module import name`, keep their top-level names unique, and work with pandas 2.2 and
scikit-learn 1.4 as well (a remote sandbox may have no newer ones).
"""
