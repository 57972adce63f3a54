"""From links to money: who gets what, what is held, and the ledger that remembers both. `run.py` is the flow."""
