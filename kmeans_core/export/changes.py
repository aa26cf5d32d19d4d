"""What changed in a later table, as a short report and as slides. Neither holds a row's id."""

import io
from functools import partial

from kmeans_core.export.method import retitled
from kmeans_core.model.assignment import Assignment
from kmeans_core.model.moves import WOBBLE, Moves
from kmeans_core.model.refit import Changes
from kmeans_core.plots.flow import moves_plot
from kmeans_core.plots.style import GREY, INK, tint
from kmeans_core.tables.statistics import Floats
from kmeans_core.wording import clipped, percent

ROUTES = 8
CROSSED_CLUSTERS = 12  # fit across a page
CHARTED_CLUSTERS = 20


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
        warnings=changes.warnings,
        flow=plot.to_dict() if plot else None,
        routes=_routes(moves) if moves else None,
        crossed=len(assignment.counts) <= CROSSED_CLUSTERS,
        wobble=WOBBLE,
        joined=partial(_joined, assignment),
    )


def changes_slides(changes: Changes) -> bytes:
    from kmeans_core.export.deck import Deck, SlideTable, Text
    from kmeans_core.export.slide_charts import Bars, Series, draw_bars

    assignment, moves = changes.assignment, changes.moves
    deck = Deck(_title(assignment), [assignment.headline])
    shown, (earlier, then) = slice(CHARTED_CLUSTERS), changes.earlier
    sizes = [
        Series(earlier, then[shown].tolist(), GREY),
        Series(moves.sides[1] if moves else "Now", assignment.shares_now[shown].tolist(), INK),
    ]
    texts = [_joined(assignment, (moves or assignment).headline)]
    texts += [verdict for verdict, _ in _verdicts(changes)]
    place = deck.text_and_chart(_growth(assignment, then), list(map(Text, texts)))
    draw_bars(place, Bars("Share of each segment", assignment.model.names[shown], sizes))
    if moves and len(assignment.counts) <= CROSSED_CLUSTERS:
        crossed = moves.table
        width = 40 if len(crossed.columns) <= 7 else 0
        tops = [clipped(to, width) if width else to.split(" · ")[0] for to in crossed.columns]
        rows = [
            [
                Text(clipped(origin, 44)),
                *(Text(f"{n:,}", fill=tint(-0.5 * (to == origin))) for to, n in row.items()),
            ]
            for origin, row in crossed.iterrows()
        ]
        headings = [Text("", top) for top in ("From (down), to (across)", *tops)]
        widths = [max(2, len(tops) / 2.5), *[1] * len(tops)]
        table = SlideTable(headings, rows, widths, range(1, len(headings)))
        caption = _joined(assignment, moves.basis, *moves.notes)
        deck.table(moves.finding, table, caption)
    if moves and len(moves.routes):
        headings, *rows = [[Text(cell) for cell in row] for row in _routes(moves)]
        table = SlideTable(headings, rows, [3, 3, 2.5, 1, 1.6], range(3, 5))
        deck.table(_joined(assignment, moves.notes[0]), table, WOBBLE)
    if changes.warnings:
        rows = [[Text(warning)] for warning in changes.warnings]
        deck.table("Read these figures with care", SlideTable([Text("Warnings")], rows, [1]))
    deck.save(file := io.BytesIO())
    return file.getvalue()


def _title(assignment: Assignment) -> str:
    title = assignment.model.settings.title
    return f"{title}: what changed" if title else f"What changed in {assignment.table.name}"


def _joined(assignment: Assignment, *sentences: str) -> str:
    return retitled(assignment.model.settings, " ".join(sentences))


def _growth(assignment: Assignment, then: Floats) -> str:
    now = assignment.shares_now
    label = int(abs(now - then).argmax())
    if percent(then[label]) == percent(now[label]):
        return "Each segment has kept its share"
    name, way = assignment.model.names[label], "grew" if now[label] > then[label] else "shrank"
    return f"“{name}” changed most: it {way} from {percent(then[label])} to {percent(now[label])}"


def _verdicts(changes: Changes) -> list[tuple[str, bool]]:
    """Whether the clusters hold, and whether the data drifted; each with whether it warns."""
    assignment, fresh = changes.assignment, changes.fresh
    verdicts = [(f"{fresh.title}. {fresh.sentence}", not fresh.holds)] if fresh else []
    if changes.drift:
        verdicts.append((_joined(assignment, changes.drift), True))
    return [*verdicts, (changes.calm, False)] if changes.calm else verdicts


def _routes(moves: Moves) -> list[tuple[str, ...]]:
    """The headings, then the commonest real moves."""
    settings = moves.after.model.settings
    titles = dict(settings.titles) | dict.fromkeys(settings.ignore, "An ignored column")
    routes = moves.routes.head(ROUTES).fillna({"changed_most": ""})
    return [("From", "To", "Changed most", "Moved", "Of those in both")] + [
        (old, new, titles.get(cause, cause), f"{rows:,}", percent(share))
        for old, new, rows, share, cause in routes.itertuples(index=False)
    ]
