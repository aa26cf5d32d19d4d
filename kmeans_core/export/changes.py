"""What changed in a later table, as a short report and as slides. Neither holds a row's id.

The Assign page imports this module, so each writer imports its slow libraries when it runs.
"""

import io
from functools import partial

from kmeans_core.export.method import retitled, without_ignored
from kmeans_core.model.assignment import Assignment
from kmeans_core.model.moves import WOBBLE, Moves
from kmeans_core.model.refit import Changes
from kmeans_core.plots.flow import moves_plot
from kmeans_core.plots.style import GREY, INK, tint
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.table import quoted
from kmeans_core.wording import capitalized, clipped, percent

ROUTES = 8
CHARTED_CLUSTERS = 20
CROSSED_CLUSTERS = 12  # With more, the table of moves would not fit across a page.
STAYED = tint(-0.5)  # the colour of the diagonal in the table of moves


def changes_html(changes: Changes) -> str:
    from kmeans_core.export.report import template

    assignment, moves = changes.assignment, changes.moves
    plot = moves_plot(moves) if moves else None
    return template("changes.html").render(
        assignment=assignment,
        earlier=changes.earlier,
        moves=moves,
        title=_title(assignment),
        verdicts=_verdicts(changes),
        warnings=_warnings(changes),
        flow=plot.to_dict() if plot else None,
        routes=_routes(moves) if moves else None,
        crossed=len(assignment.counts) <= CROSSED_CLUSTERS,
        wobble=WOBBLE,
        retitled=partial(_retitled, assignment),
    )


def changes_slides(changes: Changes) -> bytes:
    from kmeans_core.export.deck import Deck, Text
    from kmeans_core.export.slide_charts import Series, draw_bars

    assignment, moves = changes.assignment, changes.moves
    deck = Deck(_title(assignment), [assignment.headline])
    shown, (earlier, then) = slice(CHARTED_CLUSTERS), changes.earlier
    sizes = [
        Series(earlier, then[shown], GREY),
        Series(moves.sides[1] if moves else "Now", assignment.shares_now[shown], INK),
    ]
    paragraphs = [Text(_retitled(assignment, (moves or assignment).headline))]
    paragraphs += [Text(verdict) for verdict, _ in _verdicts(changes)]
    place = deck.add_text_and_chart(_largest_change(assignment, then), paragraphs)
    draw_bars(place, "Share of each segment", assignment.model.names[shown], sizes)
    if moves and len(assignment.counts) <= CROSSED_CLUSTERS:
        targets = moves.table.columns
        # Past seven columns, there is room for the clusters' numbers alone.
        headings = [clipped(to, 40) if len(targets) <= 7 else to.split(" · ")[0] for to in targets]
        rows = [[Text(lead=heading) for heading in ("From (down), to (across)", *headings)]]
        for origin, counts in moves.table.iterrows():
            cells = [
                Text(f"{count:,}", fill=STAYED if to == origin else None)
                for to, count in counts.items()
            ]
            rows.append([Text(clipped(origin, 44)), *cells])
        widths = [max(2, len(targets) / 2.5), *[1] * len(targets)]
        caption = _retitled(assignment, moves.basis, *moves.notes)
        deck.add_table(moves.finding, rows, widths, text_columns=1, caption=caption)
    if moves and len(moves.routes):
        title = _retitled(assignment, moves.notes[0])
        rows = [list(map(Text, route)) for route in _routes(moves)]
        deck.add_table(title, rows, widths=[3, 3, 2.5, 1, 1.6], text_columns=3, caption=WOBBLE)
    if warnings := _warnings(changes):
        rows = [[Text(line)] for line in ("Warnings", *warnings)]
        deck.add_table("Read these figures with care", rows, widths=[1], text_columns=1)
    deck.save(file := io.BytesIO())
    return file.getvalue()


def _title(assignment: Assignment) -> str:
    title = assignment.model.settings.title
    return f"{title}: what changed" if title else f"What changed in {assignment.table.name}"


def _retitled(assignment: Assignment, *sentences: str) -> str:
    return retitled(assignment.model.settings, " ".join(sentences))


def _largest_change(assignment: Assignment, then: Floats) -> str:
    now = assignment.shares_now
    label = int(abs(now - then).argmax())
    if percent(then[label]) == percent(now[label]):
        return "Each segment has kept its share"
    name, way = assignment.model.names[label], "grew" if now[label] > then[label] else "shrank"
    return f"“{name}” changed most: it {way} from {percent(then[label])} to {percent(now[label])}"


def _verdicts(changes: Changes) -> list[tuple[str, bool]]:
    """Sentences on whether the clusters hold and on drift, each with whether it is a warning."""
    assignment, fresh = changes.assignment, changes.fresh
    verdicts = [(f"{fresh.title}. {fresh.sentence}", not fresh.holds)] if fresh else []
    if changes.drift:
        verdicts.append((_retitled(assignment, changes.drift), True))
    return [*verdicts, (changes.calm, False)] if changes.calm else verdicts


def _warnings(changes: Changes) -> list[str]:
    """Every warning that the page shows, under the analyst's titles, except on ignored columns."""
    settings, moves, shown = changes.assignment.model.settings, changes.moves, []
    for warning in changes.warnings:
        if moves and warning.startswith(quoted([moves.id])):  # It counts ids, and quotes none.
            shown.append(capitalized(retitled(settings, warning)))
        else:
            shown += without_ignored(settings, [warning])
    return shown


def _routes(moves: Moves) -> list[tuple[str, ...]]:
    """A heading row, then a row for each of the commonest moves from one cluster to another."""
    settings = moves.after.model.settings
    titles = dict(settings.titles) | dict.fromkeys(settings.ignore, "An ignored column")
    routes = moves.routes.head(ROUTES).fillna({"changed_most": ""})
    return [("From", "To", "Changed most", "Moved", "Of those in both")] + [
        (old, new, titles.get(cause, cause), f"{rows:,}", percent(share))
        for old, new, rows, share, cause in routes.itertuples(index=False)
    ]
