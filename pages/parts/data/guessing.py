"""What the first guess chose and why, each choice with its undo."""

from dataclasses import fields

import streamlit as st

from kmeans_core.selection.choices import PLAIN, Choice, Guess, is_plain
from kmeans_core.selection.first_guess import CHOSEN, first_guess, roles_of
from kmeans_core.workspace import Workspace
from pages.parts.show import literal
from pages.parts.state import session, work

KEPT = "guess"  # its key among what an analysis keeps


def guessed(workspace: Workspace) -> Guess:
    with work.working("Choosing the settings…") as progress:
        return first_guess(workspace.table, roles_of(workspace), progress=progress)


def show() -> None:
    """Nothing for a sample, which has settings of its own."""
    current = session.current()
    guess: Guess | None = current.analysis.kept.get(KEPT)
    if guess is None or not current.settings.features:
        return
    with st.container(border=True, gap=None):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown("**Chosen for this table**", width="stretch")
            outdated = _is_outdated(guess)
            again = outdated and st.button("Choose again for these features", type="tertiary")
            if not is_plain(current.settings):
                label = "Use plain k-means on z-scores"
                st.button(label, type="tertiary", on_click=current.change, kwargs=dict(PLAIN))
        for choice in guess.choices:
            _line(choice)
        if again:
            _guess_again(guess)


def _line(choice: Choice) -> None:
    current = session.current()
    stands, title = choice.stands(current.settings), literal(choice.title)
    changes = (choice.undo if stands else choice.redo)(current.settings)
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        text = f"{title}. :gray[{literal(choice.reason)}]" if stands else f":gray[Off: {title}.]"
        st.markdown(text, width="stretch")
        if any(getattr(current.settings, name) != value for name, value in changes.items()):
            st.button(
                "Undo" if stands else "Redo",
                key=current.key(f"choice {choice.flag}"),
                type="tertiary",
                on_click=current.change,
                kwargs=changes,
            )


def _is_outdated(guess: Guess) -> bool:
    return set(session.current().settings.features) != set(guess.settings.features)


def _guess_again(guess: Guess) -> None:
    """Whatever the analyst has set, or turned off, stays so."""
    current = session.current()
    given = {own.name: getattr(current.settings, own.name) for own in fields(current.settings)}
    for name in CHOSEN:
        if given[name] == getattr(guess.settings, name) and name not in guess.given:
            del given[name]
    with work.working("Choosing the settings…") as progress:
        fresh = first_guess(
            current.source, roles_of(current.workspace, current.settings), given, progress
        )
    current.analysis.kept[KEPT], current.settings = fresh, fresh.settings
    st.rerun()
