"""The canonical columns that the stages pass to each other."""

LIST_SEPARATOR = "|"

# A recording's identity: the cells by which decisions and payments are stored. Changing it needs a migration.
RECORDING_COLUMNS = ("title", "artist", "writers", "isrc", "iswc", "sender_work_id")
TEXT_COLUMNS = RECORDING_COLUMNS[:3]
# A recording's evidence: the cells that are compared with a work's. Nothing stored is keyed by them.
EVIDENCE_COLUMNS = (*TEXT_COLUMNS, "version", "album")
WORK_COLUMNS = ("work_id", "iswc", "title", "alt_titles", "writers", "performers", "isrcs")
# `WorkTable.related`: the work is a `medley` or `composite` with this part, or a `version` or `excerpt` of this work.
# `related_id` is that work's id if the catalogue has it, and `seconds` a part's length.
RELATED_COLUMNS = ("work_id", "relation", "title", "writers", "iswc", "related_id", "seconds")
MATCH_COLUMNS = (
    "match_status",
    "match_work_id",
    "match_iswc",
    "match_title",
    "match_writers",
    "match_score",
    "match_candidates",
    "match_method",
    "match_reason",
)

# `UsageLog.fields`: all text, as the log has it, and null where it has none.
USAGE_FIELDS = (
    *RECORDING_COLUMNS,
    *("version", "album", "plays", "duration", "amount", "currency", "right", "territory", "date", "source"),
)
# `LongLog.totals`: text keys, a count, and absolute decimals that are only weights. What cannot be read counts as 0.
USAGE_TOTAL_KEYS = (*RECORDING_COLUMNS, "version", "album", "source", "file", "currency")
USAGE_TOTALS = (*USAGE_TOTAL_KEYS, "lines", "plays", "amount")

LINKED, REVIEW, UNMATCHED = "linked", "review", "unmatched"
BY_IDENTIFIER, BY_FEATURES, BY_TRANSFORMER = "identifier", "features", "transformer"
BY_PERSON = "person"
# A negative line follows an earlier payment.
BY_PAYMENT = "payment"
# How many works `match_candidates` lists.
OFFERED = 3
# Magellan's five learners.
MAGELLAN_KINDS = ("tree", "forest", "svm", "logistic", "linear")
MAGELLAN_MATCHERS = tuple(f"magellan-{kind}" for kind in MAGELLAN_KINDS)
MATCHER_NAMES = ("cascade", "features", "transformer", *MAGELLAN_MATCHERS)
# In the working folder. Commands use it unless another is named.
DEFAULT_STORE = "decisions.sqlite"
SETTINGS_FILE = "musiclink.toml"
BLOCKERS = ("bm25", "dense", "hybrid")
