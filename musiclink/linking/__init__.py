"""The one pipeline from usage lines to links, for `link`, `lookup`, `review`, `train` and `compare`."""
