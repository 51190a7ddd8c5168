"""Further lectures. Each imports the main lecture, and runs as `python -m companions.NAME`."""

import cora_demo_stepwise  # noqa: F401  (it must be first to import PyG, which it keeps quiet)
