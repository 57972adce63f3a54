"""From links to money: who gets what, and what is held. docs/reconcile.md states the rules; `run.py` is the flow."""

from musiclink.royalties.ledger import Reconciliation
from musiclink.royalties.run import reconcile
from musiclink.royalties.terms import Terms

__all__ = ["Reconciliation", "Terms", "reconcile"]
