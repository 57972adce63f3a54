import polars as pl
import pytest

from musiclink import InputError, link

WORKS = pl.DataFrame({"work_id": ["A"], "title": ["Colour of Rain"], "writers": ["Mira Okafor"]})
LOG = pl.DataFrame({"title": ["Color of Rain - Studio Zwei Mitschnitt"], "writers": ["Mira Okafor"]})


def test_a_users_rules_add_to_the_shipped_ones(saved):
    rules = saved("[notes]\nends = ['mitschnitt']\n[spellings]\ncolor = 'colour'\n", "rules/titles.toml").parent
    assert "the title is the same without its notes" in link(LOG, WORKS, rules=rules)["match_reason"].item()
    assert "the same without" not in link(LOG, WORKS)["match_reason"].item()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[notes]\nends = ['(open']", "not a regular expression"),
        ("[notes]\nend = ['x']", "'end' is not a rule"),
        ("placeholders = 'x'", "must be a list"),
        ("rewrites = ['x']", "each rewrite"),
        ("[marks]\ntake = 'take \\d'", "needs a group"),
        ("[spellings]\n'rock n' = 'rock'", "one word"),
        ("placeholders = [", "titles.toml"),
    ],
)
def test_a_bad_rule_names_its_file_and_cause(saved, text, cause):
    with pytest.raises(InputError, match=cause) as error:
        link(LOG, WORKS, rules=saved(text, "rules/titles.toml").parent)
    assert "titles.toml" in str(error.value)


def test_a_folder_without_rules_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no titles\.toml"):
        link(LOG, WORKS, rules=tmp_path)
