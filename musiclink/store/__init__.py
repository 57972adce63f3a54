"""What is kept between runs: decisions, what they teach, and the ledger. One SQLite file holds it."""
