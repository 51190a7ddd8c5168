"""Further lectures. Each imports the main lecture, and runs as `python -m companions.NAME`."""
