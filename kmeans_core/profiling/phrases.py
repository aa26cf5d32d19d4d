"""A feature's figures in words, for a cluster's name and for its card."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kmeans_core.profiling.columns import Form
from kmeans_core.profiling.profiles import EXTREME, FAINT, NOTABLE, STRONG, Line
from kmeans_core.selection.periods import MONTHS, WEEKDAYS
from kmeans_core.tables.titles import shared_ends
from kmeans_core.tables.traits import name_words
from kmeans_core.wording import capitalized, listed, shortened

MAJORITY = 0.5
LEVEL_WIDTH = 28  # characters of an answer in a cluster's name
_SINCE = re.compile(r"(?i)(?:days|weeks|months|years|time) since (?:the )?(.+)")
_AGE = re.compile(r"(?i)(?:customer |client |respondent )?age")
_BIRTH = re.compile(r"(?i)(year|date)( of)? birth|birth ?(year|date)|dob|born")
_CAPITALIZED = re.compile(r"(?<![^ (-])[A-Z][a-z]+(?![^ (),:?-])")
_COMPARATIVES = {
    "date": ("earlier", "later"), "year": ("earlier", "later"), "rank": ("better", "worse"),
}  # fmt: skip
_PROPER = {*MONTHS, *WEEKDAYS, *(name[:3] for name in MONTHS + WEEKDAYS)}
_COUNT_SIGNS = {"num", "number", "nbr", "n", "cnt"}
_COUNTED = {
    "calls", "children", "clicks", "complaints", "employees", "invoices", "items", "logins",
    "orders", "purchases", "returns", "sessions", "transactions", "trips", "visits",
}  # fmt: skip


class Phrase(NamedTuple):
    """A subject and the words around it. Equal words are said once when joined: "high a and b"."""

    before: str
    subject: str
    after: str = ""


def name_phrase(line: Line, label: int, title: str) -> Phrase:
    """One trait in a name, such as "very high income", "few orders" or "price matters: agree"."""
    above = bool(line.leanings[label] > 0)
    if line.level is not None and not _is_numbered(line):
        return Phrase("", title, f": {_answer(line, label, above)}")
    title, size = _subject(line, title), abs(line.scores[label])
    if line.form.kind == "rank":
        if "rank" in title.lower():
            return Phrase("poor " if above else "good ", title)
        return Phrase("ranks ", title, " low" if above else " high")
    if _AGE.fullmatch(title):
        return Phrase("", "older" if above else "younger")
    if _BIRTH.fullmatch(title):
        return Phrase("", "younger" if above else "older")
    if line.form.kind in ("date", "year"):
        return Phrase("late " if above else "early ", title)
    very = "very " if size > EXTREME else ""
    if since := _SINCE.fullmatch(title):
        recent = "recent " if 2 * line.values[label] < line.overall else "more recent "
        long = f"{very}long since " if size > NOTABLE else "longer since "
        return Phrase(long if above else recent, since[1])
    if size <= NOTABLE:
        degree = "above-average" if above else "below-average"
    elif line.against is not None and (line.values if above else line.against)[label] <= MAJORITY:
        degree = "higher" if above else "lower"
    elif _is_count(line.column):
        counted = in_a_sentence(title).removeprefix("number of ")
        return Phrase(f"{very}many " if above else f"{very}few ", counted)
    else:
        degree = f"{very}high" if above else f"{very}low"
    if line.form.kind == "scale" and _CAPITALIZED.match(title):  # not "high Less packaging"
        return Phrase("rates ", title, f" {degree.replace('-', ' ')}")
    return Phrase(f"{degree} ", title)


def card_sentence(line: Line, label: int, title: str) -> str:
    """One trait on a card, such as "Much higher weight: 140 against 60 overall"."""
    value, overall = line.written(line.values[label]), line.written(line.overall)
    if line.form.kind == "category":
        level = shortened(line.level or "", 40)
        verb = " " if title.endswith("?") else " is "
        return f"{capitalized(title)}{verb}{level}: {value} against {overall} overall"
    if line.level is not None:
        answer = f"answer {line.level}" if _is_numbered(line) else line.level
        colon = "" if title.endswith("?") else ":"
        return f"{capitalized(title)}{colon} {value} {answer}, against {overall} overall"
    title, figures = _subject(line, title), f"{value} against {overall} overall"
    if line.is_median:
        figures = f"median {figures}"
    if abs(line.leanings[label]) <= FAINT:
        return f"Near-average {title.removeprefix('average ')}: {figures}"
    if _BIRTH.fullmatch(title):
        age = "Younger" if line.leanings[label] > 0 else "Older"
        return f"{age}: born {value} against {overall} overall"
    lower, higher = _COMPARATIVES.get(line.form.kind, ("lower", "higher"))
    much = "much "
    if line.form.kind == "number" and (_is_count(line.column) or _SINCE.fullmatch(title)):
        much, lower, higher, title = "far ", "fewer", "more", title.removeprefix("number of ")
    direction = higher if line.leanings[label] > 0 else lower
    if abs(line.scores[label]) > STRONG:
        direction = much + direction
    best = " (1 is best)" if line.form.kind == "rank" else ""
    return f"{capitalized(direction)} {measured(line.form, title)}: {figures}{best}"


def measured(form: Form, title: str) -> str:
    """A column's title, with "rank for" before it if it holds ranks and does not say so."""
    return f"rank for {title}" if form.kind == "rank" and "rank" not in title.lower() else title


def in_a_sentence(title: str) -> str:
    """A title without the capitals of a heading. "GDP" and "May" keep theirs."""
    return _CAPITALIZED.sub(lambda word: word[0] if word[0] in _PROPER else word[0].lower(), title)


def joined(phrases: Sequence[Phrase]) -> str:
    """The phrases as one name, such as "Many web and store purchases, low income"."""
    subjects: dict[tuple[str, str], list[str]] = {}
    for before, subject, after in phrases:
        subjects.setdefault((before, after), []).append(subject)
    parts, previous = [], None
    for (before, after), sharing in subjects.items():
        parts.append(f"{'' if before == previous else before}{_shared_once(sharing)}{after}")
        previous = before
    separator = "; " if re.search("[:,]", "".join(parts)) else ", "
    return capitalized(separator.join(parts))


def _shared_once(subjects: Sequence[str]) -> str:
    """The subjects as a list, with their common first and last words said only once."""
    words = [subject.split() for subject in subjects]
    start, end = shared_ends(words)
    if len(words) > 1 and not any(re.search(r"[A-Z…]", subject) for subject in subjects):
        words = [words[0], *(later[start:] for later in words[1:])]
        words = [*(earlier[: len(earlier) - end] for earlier in words[:-1]), words[-1]]
    return listed(map(" ".join, words))


def _answer(line: Line, label: int, above: bool) -> str:
    """The cluster's answer: bare if most members give it, and otherwise as in "more often no"."""
    level, share = line.level or "", line.values[label]
    if above and share > MAJORITY:
        return shortened(level, LEVEL_WIDTH)
    if not above and line.form.kind == "yes/no":
        return "no" if share < MAJORITY else "more often no"
    if not above and line.against is not None and line.against[label] > MAJORITY:
        return shortened(line.form.ends[0], LEVEL_WIDTH)
    degree = "more" if above else "less"
    if level == "agree":
        return f"agree {degree}"
    is_one_word = line.form.kind == "scale" and level.islower() and " " not in level
    return f"{degree} {'' if is_one_word else 'often '}{shortened(level, LEVEL_WIDTH)}"


def _is_numbered(line: Line) -> bool:
    return line.form.kind == "scale" and line.form.answers[0] == "1"


def _is_count(column: str) -> bool:
    words = name_words(column)
    is_plural = words[-1].endswith("s") or not _COUNTED.isdisjoint(words)
    return words[-1] in _COUNTED or (words[0] in _COUNT_SIGNS and is_plural)


def _subject(line: Line, title: str) -> str:
    """The title within a sentence. A rated or ranked item may be a name, so keeps capitals."""
    return title if line.form.kind in ("scale", "rank") else in_a_sentence(title)
