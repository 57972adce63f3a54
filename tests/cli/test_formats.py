"""What the readers find reaches the links."""

import polars as pl

from musiclink.formats import read_links

CATALOGUE = """work_id,title,writers,performers,BMI Work #
W1,Salt Road Home,Mira Okafor,Mira Okafor,7001001
W2,Salt Road Home Part 2,Mira Okafor|Teo Lindqvist,Mira Okafor,7001002
"""


def linked(musiclink, saved, log, *options):
    links = saved("", "links.csv")
    assert musiclink("link", saved(log, "log.csv"), saved(CATALOGUE), "-o", links, *options).exit_code == 0
    return links


def test_a_version_column_tells_two_works_apart(musiclink, saved):
    log = "Track,Mix,Artist\nSalt Road Home,Part 2,Mira Okafor\nSalt Road Home,Radio Edit,Mira Okafor\n"
    links = pl.read_csv(linked(musiclink, saved, log))
    assert [candidates[:2] for candidates in links["match_candidates"]] == ["W2", "W1"]


def test_a_statement_links_by_a_societys_work_number(musiclink, saved):
    links = pl.read_csv(linked(musiclink, saved, "TITLE #,ROYALTY AMOUNT\n7001002,1.50\n", "--sender-ids", "BMI"))
    assert links.select("match_work_id", "match_method").rows() == [("W2", "identifier")]


def test_the_links_of_the_widest_log_can_be_read(musiclink, saved):
    names = [f"note {letters}" for letters in range(1_998)]
    log = f"title,amount,{','.join(names)}\nSalt Road Home,1.50{',x' * len(names)}\n"
    assert read_links(linked(musiclink, saved, log)).amounts().to_list() == [1.5]
