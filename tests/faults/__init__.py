"""The fault runner: real members, concurrent clients, seeded faults, and checks of the history.

scripts/faults runs it, and docs/faults.md describes it. It stands on tests/system/harness.
"""
