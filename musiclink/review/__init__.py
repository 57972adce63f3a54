"""The queue of doubtful recordings, votes on them, and the audit of automatic links."""
