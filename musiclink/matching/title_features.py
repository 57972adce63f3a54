"""What two titles have in common, over all their forms."""

import numpy as np

from musiclink.core.compiled import lean_kernel
from musiclink.matching.feature_table import EITHER, FALLS, RISES, Features
from musiclink.matching.similarity import (
    MOST_COMPARED,
    holds_word,
    letter_ratio,
    phrase_letters,
    phrases_of,
    rarity_of,
    word_similarity,
    words_of,
)
from musiclink.normalize.phrases import DIGIT_SHAPE, Phrases
from musiclink.normalize.titles import CUT, MAIN, PIECE, RAW

# "Best" is the most alike pair of forms; "clean" is the two titles without their notes.
TITLE_FEATURES: Features = {
    "title_ratio": RISES,
    "title_edits": FALLS,
    "recording_form": EITHER,
    "work_form": EITHER,
    "same_letters": RISES,
    "same_raw": RISES,
    "clean_ratio": RISES,
    "work_title_rarity": RISES,
    "work_title_words": EITHER,
    "recording_title_rarity": EITHER,
    "recording_forms": EITHER,
    "best_shared": RISES,
    "best_recording_only": FALLS,
    "best_work_only": FALLS,
    "best_recording_numbers": FALLS,
    "best_work_numbers": FALLS,
    "clean_shared": RISES,
    "clean_recording_only": EITHER,
    "clean_work_only": EITHER,
    "clean_recording_numbers": EITHER,
    "clean_work_numbers": EITHER,
    "contained_rarity": RISES,
    "words_before": EITHER,
    "words_after": EITHER,
    "unexplained_rarity": FALLS,
    "unexplained_words": EITHER,
    "title_is_act": EITHER,
}
# By kind of form: how much more alike it must be to be preferred to the clean one.
FORM_HANDICAP = np.array([0, 0, 0.01, 0.04, 0.02, 0.08, 0.1, 0.12])


@lean_kernel
def compare_titles(
    titles: Phrases,
    acts: Phrases,
    work_titles: Phrases,
    work_acts: Phrases,
    work_writers: Phrases,
    recordings: np.ndarray,
    works: np.ndarray,
    masks: np.ndarray,
    features: np.ndarray,
    forms: np.ndarray,
) -> None:
    """Fills a row of `features` for each pair, and one of `forms` with the two that fit best. Both have a title."""
    for pair in range(len(recordings)):
        recording, work, row = recordings[pair], works[pair], features[pair]
        clean, raw = _clean_and_raw(titles, recording)
        work_clean, work_raw = _clean_and_raw(work_titles, work)
        form, work_form, ratio, clean_ratio = _best_forms(titles, recording, work_titles, work, masks)
        forms[pair, 0], forms[pair, 1] = form, work_form
        letters = len(phrase_letters(titles, form)) + len(phrase_letters(work_titles, work_form))
        row.title_ratio, row.title_edits, row.clean_ratio = ratio, (1 - ratio) * letters, clean_ratio
        row.recording_form, row.work_form = titles.kinds[form], work_titles.kinds[work_form]
        row.same_letters = titles.literals[form] == work_titles.literals[work_form]
        row.same_raw = titles.keys[raw] == work_titles.keys[work_raw]
        row.work_title_rarity = rarity_of(work_titles, work_form)
        row.work_title_words = len(words_of(work_titles, work_form))
        row.recording_title_rarity = rarity_of(titles, clean)
        row.recording_forms = len(phrases_of(titles, recording))
        row.title_is_act = _is_act(work_titles, work_form, acts, recording)

        overlap = _overlap(titles, form, work_titles, work_form, masks)
        row.best_shared, row.best_recording_only, row.best_work_only = overlap[:3]
        row.best_recording_numbers, row.best_work_numbers = overlap[3:]
        # An alternative title is a clean form of its own.
        work_clean = work_form if work_titles.kinds[work_form] < RAW else work_clean
        if form != clean or work_form != work_clean:
            overlap = _overlap(titles, clean, work_titles, work_clean, masks)
        row.clean_shared, row.clean_recording_only, row.clean_work_only = overlap[:3]
        row.clean_recording_numbers, row.clean_work_numbers = overlap[3:]
        contained = _containment(titles, raw, acts, recording, work_titles, work)
        row.contained_rarity, row.words_before, row.words_after = contained

        unexplained = count = 0.0
        for word in words_of(titles, clean):
            hashed = titles.words[word]
            in_work = holds_word(work_titles, work, hashed) or holds_word(work_acts, work, hashed)
            if not (in_work or holds_word(work_writers, work, hashed) or holds_word(acts, recording, hashed)):
                unexplained += titles.rarities[word]
                count += 1
        row.unexplained_rarity, row.unexplained_words = unexplained, count


@lean_kernel
def _is_act(titles: Phrases, form: int, acts: Phrases, recording: int) -> bool:
    """Whether a title is made of the recording's names: "feat. Drake" does not hold the song "Drake"."""
    is_act = True
    for word in words_of(titles, form):
        is_act &= holds_word(acts, recording, titles.words[word])
    return is_act


@lean_kernel
def _clean_and_raw(titles: Phrases, row: int) -> tuple[np.int64, np.int64]:
    """A raw form that equals the clean one is not kept."""
    clean = np.int64(titles.row_starts[row])
    return clean, clean + (clean + 1 < titles.row_starts[row + 1] and titles.kinds[clean + 1] == RAW)


@lean_kernel
def _best_forms(
    a: Phrases, row: int, b: Phrases, other: int, masks: np.ndarray
) -> tuple[np.int64, np.int64, float, float]:
    best_form, best_other = np.int64(a.row_starts[row]), np.int64(b.row_starts[other])
    best, best_ratio, clean_ratio = -1.0, 0.0, 0.0
    for form in phrases_of(a, row):
        for other_form in range(np.int64(b.row_starts[other]), np.int64(b.row_starts[other + 1])):
            same = a.keys[form] == b.keys[other_form]
            # A work may have a thousand titles. Past the first few, only the very same one counts.
            if other_form - b.row_starts[other] >= MOST_COMPARED and not same:
                continue
            kind, other_kind = a.kinds[form], b.kinds[other_form]
            handicap = FORM_HANDICAP[kind] + FORM_HANDICAP[other_kind]
            # Two scraps of titles ("Allegro") prove nothing by being equal, and a cut title nothing by being close.
            if min(kind, other_kind) >= PIECE or (kind == CUT and not same) or 1 - handicap <= best:
                continue
            ratio = 1.0 if same else letter_ratio(phrase_letters(a, form), phrase_letters(b, other_form), masks)
            if handicap == 0 or kind == CUT:
                clean_ratio = max(clean_ratio, ratio)
            if ratio - handicap > best:
                best, best_ratio = ratio - handicap, ratio
                best_form, best_other = np.int64(form), np.int64(other_form)
    return best_form, best_other, best_ratio, clean_ratio


@lean_kernel
def _overlap(a: Phrases, form: int, b: Phrases, other: int, masks: np.ndarray) -> tuple[float, ...]:
    """The rarity of the words in both, in `a` alone and in `b` alone; then the numbers in `a` alone and `b` alone."""
    if a.keys[form] == b.keys[other]:
        return rarity_of(b, other), 0.0, 0.0, 0.0, 0.0
    shared = only_a = only_b = numbers_a = numbers_b = 0.0
    taken, first = 0, b.phrase_starts[other]
    for word in words_of(a, form):
        best, partner = 0.0, 0
        for other_word in words_of(b, other):
            if best < 1 and not taken >> (other_word - first) & 1:
                similarity = word_similarity(a, word, b, other_word, masks)
                if similarity > best:
                    best, partner = similarity, other_word
        if best:
            taken |= 1 << (partner - first)
            shared += best * min(a.rarities[word], b.rarities[partner])
        else:
            only_a += a.rarities[word]
            numbers_a += _is_new_number(a, word, b, other)
    for other_word in words_of(b, other):
        if not taken >> (other_word - first) & 1:
            only_b += b.rarities[other_word]
            numbers_b += _is_new_number(b, other_word, a, form)
    return shared, only_a, only_b, numbers_a, numbers_b


@lean_kernel
def _is_new_number(a: Phrases, word: int, b: Phrases, form: int) -> bool:
    """A number said twice ("Book 2: Book 2") tells nothing apart."""
    is_new = a.shapes[word] == DIGIT_SHAPE
    for other_word in words_of(b, form):
        is_new &= b.words[other_word] != a.words[word]
    return is_new


@lean_kernel
def _containment(
    titles: Phrases, raw: int, acts: Phrases, recording: int, work_titles: Phrases, work: int
) -> tuple[float, float, float]:
    """The rarest of the work's titles that stands word for word in the raw title, and the words around it."""
    best, before, after = 0.0, -1.0, -1.0
    first, stop = titles.phrase_starts[raw], titles.phrase_starts[raw + 1]
    for form in phrases_of(work_titles, work):
        if work_titles.kinds[form] > MAIN or _is_act(work_titles, form, acts, recording):
            continue
        start, length = work_titles.phrase_starts[form], len(words_of(work_titles, form))
        for at in range(first, stop - length + 1):
            same = 0
            while same < length and titles.words[at + same] == work_titles.words[start + same]:
                same += 1
            if same == length and rarity_of(work_titles, form) > best:
                best, before, after = (
                    rarity_of(work_titles, form),
                    np.float64(at - first),
                    np.float64(stop - at - length),
                )
    return best, before, after
