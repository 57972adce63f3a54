"""From links to money: who gets what, and what is held. docs/reconcile.md states the rules; `run.py` is the flow."""

from musiclink.books.ledger import Reconciliation
from musiclink.books.run import reconcile
from musiclink.books.terms import Terms

__all__ = ["Reconciliation", "Terms", "reconcile"]
