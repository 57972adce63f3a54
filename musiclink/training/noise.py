"""Rewrites a title or a credit the way real logs spoil them."""

import random
import re
import string

NOTES = (
    *(" - Live", " (Live at {place})", " - Live in {place}, {year}", " ({act} Remix)", " - {year} Remaster"),
    *(" [Instrumental]", " (Acoustic)", " (En Vivo)", " (feat. {act})", " - Radio Edit", " (Sped Up)", " (Ao Vivo)"),
    # No rule knows these: the matcher must learn what an unknown bracket or tail is worth.
    *(" ({place} {year})", " - {place}", " ({act} Special)", " [{place}]", ' (From "{place}")', " (with {act})"),
)
KARAOKE = (
    "{title} (Karaoke Version) [Originally Performed By {act}]",
    "{title} (In the Style of {act}) [Karaoke with Background Vocals]",
    "{title} (Made Famous by {act})",
    "{title} - Tribute to {act}",
    "{title} ({act} Cover)",
    "{title} ({act}) - Karaoke",
    "{title} (Karaoke Version)",
)
UPLOADS = (
    *["{act} - {title}"] * 9,
    *["{title} - {act}"] * 3,
    *('{act} "{title}"', '"{title}" by {act}', "{title} by {act}", "{act} {title}", "{title} {act}", "{act}: {title}"),
    *(
        "{act} sings {title}",
        "{act} | {title}",
        "{title} ({act})",
        "{act} ~ {title}",
        "{act}-{title}",
        "{act} / {title}",
    ),
    *("{act} - {title} ({original} cover)", "{title} - {original} - {act} cover", "{title} ({original}) - {act}"),
    *("{act} - {number} {title}", "{act} - {title} - {place}", "{title}", "{title}", "{act} - '{title}'"),
)
UPLOAD_TAILS = (
    *[""] * 10,
    *(" (Official Video)", " ({year})", " {year}", " (Live)", " HD", " [HQ]", " lyrics", " (with lyrics)", ".wmv"),
    *(" live at {place}", " - {place} {year}", " ({place})", " {place} {year}", " (Audio)", " cover"),
)
PLACES = ("Paris", "the Royal Theatre", "Montreux", "Studio 4", "Summer Nights", "Tokyo Dome", "TV Show", "Vinyl Rip")
SEQUELS = (" Part {n}", ", Pt. {n}", " (Part {n})", " {n}", " No. {n}", " Vol. {n}", " II", " III")
# What one edition of a classical title says and another leaves out, or says otherwise.
RESTYLINGS = (
    (r" in [A-G]([ -](sharp|flat))?( (major|minor))?\b", ""),
    (r" major\b", ""),
    (r"^(piano|keyboard|\d+) ", ""),
    (r"^(?=sonata|suite|partita)", "Piano "),
    (r' ?"[^"]*"', ""),
    (r": ", " - "),
    (r"\b(op|no|k|d)\. ", r"\1."),
    (r"(: [ivx\d]+\. \w+).*", r"\1"),
    (r": ii\.", ": 2."),
    (r": iii\.", ": 3."),
    (r" no\. ?\d+(?=.*\b(k|d|bwv)\b)", ""),
)
SOUND_ALIKES = (("ch", "sch"), ("v", "w"), ("y", "i"), ("i", "y"), ("ph", "f"), ("c", "k"), ("ll", "l"), ("s", "z"))


def typo(text: str, rng: random.Random) -> str:
    letters = [at for at, sign in enumerate(text[:-1]) if sign.isalpha() and at]
    if len(letters) < 5:
        return text
    at, letter = rng.choice(letters), rng.choice(string.ascii_lowercase)
    before, here, after = text[:at], text[at], text[at + 1 :]
    return rng.choice(
        (before + after, before + letter + after, before + here + here + after, before + after[0] + here + after[1:])
    )


def restyled(title: str, rng: random.Random) -> str:
    for pattern, replacement in rng.sample(RESTYLINGS, rng.randint(1, 6)):
        title = re.sub(pattern, replacement, title, flags=re.IGNORECASE)
    return title


def respelled(name: str, rng: random.Random) -> str:
    """One person or act, as another source might give the name."""
    words = name.split()
    if len(words) < 2:
        return typo(name, rng)
    *given, family = words
    initials = [f"{word[0]}." for word in given]
    return rng.choice(
        (
            " ".join([*initials, family]),
            "".join(initials) + " " + family,
            " ".join([family, *given]).upper(),
            family,
            family,
            typo(name, rng),
            name.replace(*rng.choice(SOUND_ALIKES)),
            " ".join([*initials, family.replace(*rng.choice(SOUND_ALIKES))]),
            "".join(words),
        )
    )


def respelled_act(act: str, rng: random.Random) -> str:
    words = act.removeprefix("The ").split()
    if len(words) > 2 and all(word.isalpha() for word in words) and rng.random() < 0.7:
        return "".join(f"{word[0]}." for word in words)
    return respelled(act, rng)


def respelled_credit(credit: str, rng: random.Random) -> str:
    """Some of the writers, all respelled in one way."""
    names = people(credit)
    names, seed = rng.sample(names, min(rng.randint(1, 5), len(names))), rng.random()
    return rng.choice((", ", "/", "; ")).join(respelled(name, random.Random(seed)) for name in names)


def people(credit: str) -> list[str]:
    return [name.strip() for name in re.split(r"[|,/&;]", credit) if name.strip()]


def filled(template: str, rng: random.Random, **values: str) -> str:
    return template.format(
        place=rng.choice(PLACES),
        year=rng.randint(1950, 2024),
        number=f"{rng.randint(1, 16):02}",
        n=rng.randint(1, 4),
        **values,
    )


def upload_title(title: str, act: str, original: str, rng: random.Random) -> str:
    text = filled(rng.choice(UPLOADS) + rng.choice(UPLOAD_TAILS), rng, title=title, act=act, original=original)
    return rng.choice((text, text, text, text.lower(), text.upper()))
