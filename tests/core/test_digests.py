import hashlib

import polars as pl

from musiclink.core.digests import digest_of


def test_keys_are_those_under_which_users_caches_and_checkpoints_were_saved():
    table = pl.DataFrame({"id": [1], "title": ["Né"]})
    assert digest_of("recipe", table, b"|") == hashlib.sha256("recipeid,title\n1,Né\n|".encode()).hexdigest()
