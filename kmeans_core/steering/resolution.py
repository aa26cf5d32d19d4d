"""From a table and the analyst's choices to the settings, and from a change back to choices."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from kmeans_core.engine.size_limits import even_limits
from kmeans_core.errors import InputError
from kmeans_core.memory import Memo
from kmeans_core.preprocessing.settings import AFTER_PREPARING, ROW_POSITIONS, Filter, Settings
from kmeans_core.preprocessing.steps.filters import TypedFilter
from kmeans_core.progress import Progress, silent
from kmeans_core.selection.choices import Choice, Guess, halving_choice
from kmeans_core.selection.first_guess import first_guess, roles_of, starting_point
from kmeans_core.steering.captions import row_keys
from kmeans_core.steering.choices import (
    SELECTING,
    SHAPING,
    TUNING,
    Choices,
    row_kind,
    title_of,
    value_words,
    values_of,
)
from kmeans_core.tables.table import Table, quoted
from kmeans_core.wording import counted
from kmeans_core.workspace import Workspace, fit_settings

# Hidden from the guess, so that changing k, the start or the seed changes no guessed setting.
UNSEEN_BY_GUESS = frozenset(AFTER_PREPARING) - {"labels", "ignore", "center", "amounts"}
OF_FEATURES = ("log", "cap", "center_rows")  # Settings that apply only to features.
OF_NUMBERS = ("log", "amounts", "weight")  # Settings that need numeric columns.


@dataclass(frozen=True)
class Waiting:
    """A choice that cannot apply now. It stays among the choices, and applies when it can."""

    setting: str
    items: tuple[Any, ...]  # the items that wait, in a list setting; empty if all of it waits
    sentence: str


@dataclass(frozen=True, eq=False)
class Resolution:
    """The settings that follow from the analyst's choices, and where each came from."""

    settings: Settings
    table: Table  # the table whose rows are clustered
    given: frozenset[str]  # the names of the TUNING settings that the analyst set and that apply
    guessed: tuple[Choice, ...]  # what the guess chose, and why
    waiting: tuple[Waiting, ...]


def resolve(workspace: Workspace, choices: Choices, progress: Progress = silent) -> Resolution:
    """Derive the settings deterministically. A choice that cannot apply is marked as waiting."""
    waiting: list[Waiting] = []
    selection = _selection(workspace, choices, waiting)
    table, tuning = workspace.table_under(selection), choices.tuning(row_kind(selection))
    given = _applicable(tuning.settings, table, selection, waiting)
    if tuning.settings.get("features") and not given.get("features"):
        given.pop("features", None)  # None of them is left, so the guess picks others.

    guess = _guess(workspace, selection, given, progress)
    unseen = {name: value for name, value in given.items() if name in UNSEEN_BY_GUESS}
    settings = _consistent(replace(guess.settings, **unseen))
    if tuning.even_sizes:
        with suppress(InputError):  # The fit says why the table cannot be prepared.
            low, high = even_limits(workspace.matrix(settings).weights, settings.k)
            settings = replace(settings, min_size=low, max_size=high)
    for shaped in tuning.shaped:
        if fit_settings(shaped) == fit_settings(settings):
            settings = replace(settings, numbering=shaped.numbering, edits=shaped.edits)
        elif edits := [str(edit) for edit in shaped.merges_and_splits]:
            sentence = f"Made under other settings, with k = {shaped.k}: {'; '.join(edits)}."
            waiting.append(Waiting("edits", (shaped,), sentence))
    guessed = tuple(choice for choice in guess.choices if not choice.made.keys() <= given.keys())
    return Resolution(settings, table, frozenset(given), guessed, tuple(waiting))


def _selection(workspace: Workspace, choices: Choices, waiting: list[Waiting]) -> Settings:
    """Settings with only the SELECTING choices that can apply. The rest are added to `waiting`."""
    source, chosen = workspace.table, dict(choices.selection)
    plan, filters = chosen.pop("roll_up", None), chosen.pop("filters", ())
    ages = chosen.pop("ages", ())
    selection = Settings((), **_applicable(chosen, source, Settings(()), waiting))
    tables = [source]
    if plan:
        of_lines = tuple(test for test in filters if not _filter_problem(test, tables))
        # Filters see these as blank.
        codes = choices.tuning(plan.per).settings.get("missing_codes", ())
        rolled = replace(selection, roll_up=plan, filters=of_lines, missing_codes=codes)
        try:
            tables.append(workspace.table_under(rolled))
            selection = rolled
        except InputError as error:
            waiting.append(Waiting("roll_up", (), f"The roll-up by {quoted([plan.per])}: {error}"))
    for age in ages:
        aged = replace(selection, ages=(*selection.ages, age))
        try:
            tables.append(workspace.table_under(aged))
            selection = aged
        except InputError as error:
            waiting.append(Waiting("ages", (age,), f"{quoted(age[:1])}: {error}"))
    problems = {test: _filter_problem(test, tables) for test in filters}
    for test, problem in problems.items():
        if problem:
            waiting.append(Waiting("filters", (test,), f"The filter that {test.words}: {problem}"))
    return replace(selection, filters=tuple(test for test in filters if not problems[test]))


def _filter_problem(test: Filter, tables: list[Table]) -> str | None:
    """Why the filter cannot apply to the first of these tables that has its column, or None."""
    for table in tables:
        if test.column in table.types:
            try:
                TypedFilter.of(test, table)
            except InputError as error:
                return str(error)
            return None
    return "there is no such column now."


def _applicable(
    chosen: Mapping[str, Any], table: Table, selection: Settings, waiting: list[Waiting]
) -> dict[str, Any]:
    """The chosen settings without the rows and the columns that this table lacks."""
    given = dict(chosen)
    for name, value in chosen.items():
        title = title_of(name).capitalize()
        if name in ROW_POSITIONS and value:
            rows = dict(zip(value, row_keys(table, selection).get_indexer(value), strict=True))
            given[name] = tuple(int(row) for row in rows.values() if row >= 0)
            if absent := tuple(key for key, row in rows.items() if row < 0):
                sentence = f"{title}: the table lacks {counted(len(absent), 'row')} of them now."
                waiting.append(Waiting(name, absent, sentence))
        elif value and (unusable := _unusable_columns(name, value, table)):
            items: tuple[Any, ...] = ()
            del given[name]
            with suppress(InputError):  # If an item is invalid alone, the whole setting waits.
                if isinstance(value, tuple):
                    items = tuple(item for item in value if _unusable_columns(name, (item,), table))
                    given[name] = tuple(item for item in value if item not in items)
            what = "column of numbers" if name in OF_NUMBERS else "column"
            sentence = f"{title}: there is no {what} {value_words(name, unusable)} now."
            waiting.append(Waiting(name, items, sentence))
    return given


def _unusable_columns(name: str, value: object, table: Table) -> tuple[str, ...]:
    alone: dict[str, Any] = {"features": (), name: value}
    return tuple(
        column
        for column in Settings(**alone).named_columns
        if column not in table.types
        or (name in OF_NUMBERS and table.types[column].kind != "number")
    )


def _guess(
    workspace: Workspace, selection: Settings, given: dict[str, Any], progress: Progress
) -> Guess:
    """The guess for every setting that is not given, cached by its inputs."""
    inputs = {name: value for name, value in given.items() if name not in UNSEEN_BY_GUESS}
    if "features" in inputs:
        taken = {inputs.get("weight"), *inputs.get("labels", ()), *inputs.get("ignore", ())}
        inputs["features"] = tuple(name for name in inputs["features"] if name not in taken)
    if given.keys() >= set(TUNING):
        return Guess(replace(selection, **inputs))
    if "k" in given and "metric" in given:
        inputs["k"] = Settings.k  # A placeholder, to skip the slow search for k.
    inputs |= {name: getattr(selection, name) for name in SELECTING}

    def guessed() -> Guess:
        roles, halving = roles_of(workspace, selection), None
        if "features" in inputs and "importance" not in inputs:
            halving = halving_choice(roles, inputs["features"])
        known = {**inputs, **halving.made} if halving else inputs
        try:
            guess = first_guess(workspace.table, roles, known, progress, memo=guesses)
        except InputError:  # The fit says what is wrong.
            guess = Guess(starting_point(roles, known))
        return replace(guess, choices=(halving, *guess.choices)) if halving else guess

    guesses: Memo = workspace.memo.get("guesses", Memo)
    return guesses.get(frozenset(inputs.items()), guessed)


def _consistent(settings: Settings) -> Settings:
    """The settings without entries that have no effect, such as the log of a non-feature column."""
    settings, features = settings.within_features(), set(settings.features)
    trimmed: dict[str, Any] = {
        name: [column for column in getattr(settings, name) if column in features]
        for name in OF_FEATURES
    }
    start_rows = tuple(row for row in settings.start_rows if row not in settings.set_aside)
    importance = tuple(pair for pair in settings.importance if pair[0] in features)
    return replace(settings, **trimmed, importance=importance, start_rows=start_rows[: settings.k])


def changed(
    workspace: Workspace, choices: Choices, now: Resolution, wanted: Settings, names: set[str]
) -> Choices:
    """The choices after the analyst sets the settings in `names` to their values in `wanted`."""
    if "start_rows" in names and len(wanted.start_rows) > wanted.k:
        raise InputError(
            f"{counted(wanted.k, 'cluster')} can have no more than "
            f"{counted(wanted.k, 'start row')}. Raise k, or remove a row first."
        )
    kind = row_kind(wanted)
    if not names.isdisjoint(SHAPING):
        choices = choices.tuned(kind, choices.tuning(kind).shaped_like(wanted))
    if not names.isdisjoint(("min_size", "max_size")) and choices.tuning(kind).even_sizes:
        choices = choices.tuned(kind, replace(choices.tuning(kind), even_sizes=False))
        names = names | {"min_size", "max_size"}

    given = choices.given(kind) | values_of(wanted, names - {"bring_back"}, now.table)
    given |= values_of(wanted, names & {"bring_back"}, workspace.table)
    for waiting in now.waiting:  # The page hid the waiting items, so keep them among the choices.
        if waiting.setting in names and waiting.items:
            given[waiting.setting] = tuple(dict.fromkeys(given[waiting.setting] + waiting.items))
    if "features" in names:  # The role that was picked last wins.
        for role in given.keys() & {"labels", "ignore"} - names:
            given[role] = tuple(name for name in given[role] if name not in wanted.features)
        if "weight" not in names and wanted.weight in wanted.features:
            given["weight"] = None
    # Explicit initial centres are valid only for the k and the features that they were given for.
    is_other_shape = (wanted.k, wanted.features) != (now.settings.k, now.settings.features)
    if is_other_shape and "init" not in names and not isinstance(wanted.init, str):
        given["init"] = Settings.init
    return choices.with_given(kind, given)


def without_waiting(choices: Choices, now: Resolution) -> Choices:
    """The choices without those that cannot apply now."""
    kind = row_kind(now.settings)
    given, tuning = choices.given(kind), choices.tuning(kind)
    for waiting in now.waiting:
        if waiting.setting == "edits":
            shaped = tuple(other for other in tuning.shaped if other not in waiting.items)
            tuning = replace(tuning, shaped=shaped)
        elif waiting.items and (waiting.setting in now.given or waiting.setting not in TUNING):
            applied = (item for item in given[waiting.setting] if item not in waiting.items)
            given[waiting.setting] = tuple(applied)
        else:
            del given[waiting.setting]
    return choices.tuned(kind, tuning).with_given(kind, given)
