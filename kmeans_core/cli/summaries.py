"""What the commands print about their results, as lines for a terminal."""

from argparse import Namespace

from kmeans_core.cli.console import shell_quoted
from kmeans_core.clustering import Clustering
from kmeans_core.model.moves import Moves
from kmeans_core.model.refit import Changes
from kmeans_core.profiling.peers import Peers, differences, peer_names, peers_sentence
from kmeans_core.profiling.summary import headline, run_account
from kmeans_core.profiling.typing_tool import TypingTool
from kmeans_core.profiling.worth import findings, worth_notes, worth_phrases
from kmeans_core.selection.choices import Guess
from kmeans_core.selection.offers import offers
from kmeans_core.selection.roles import Roles
from kmeans_core.steering.column_sheet import by_doubt, doubts
from kmeans_core.tables.table import Table, quoted
from kmeans_core.wording import number, percent

NAMES_SHOWN, ROWS_NAMED = 30, 100
TERMINAL_COLUMNS = 12  # The most columns of a table of moves that fit in a terminal.


def guess_lines(options: Namespace, guess: Guess, table: Table, roles: Roles) -> list[str]:
    """Which columns were picked, why the others were not, and what else was or can be chosen."""
    settings = guess.settings
    chosen = [f"{choice.sentence} To change it: {choice.flag}" for choice in guess.choices]
    chosen += [
        f"{offer.sentence} {offer.label}: {' '.join(map(shell_quoted, offer.flags))}"
        for offer in offers(table, roles, settings)
        if offer.flags
    ]
    lines = [f"Features: {quoted(settings.features, NAMES_SHOWN)}."]
    if settings.labels:
        lines.append(f"Labels: {quoted(settings.labels, NAMES_SHOWN)}.")
    if options.features is not None:
        return lines + chosen
    reasons: dict[str, list[str]] = {}
    in_use = {*settings.features, *settings.divisors, settings.weight, *(options.labels or ())}
    for name in table.types:
        if name in roles.left_out and name not in in_use:
            reasons.setdefault(roles.left_out[name], []).append(name)
    lines += [
        f"Not clustered on ({why}): {quoted(names, NAMES_SHOWN)}." for why, names in reasons.items()
    ]
    for doubt, names in by_doubt(doubts(roles, settings)).items():
        lines.append(f"In doubt: {quoted(names, NAMES_SHOWN)}. {doubt} If all is well: --confirm")
    return lines + chosen


def result_lines(clustering: Clustering) -> list[str]:
    """The clusters with their sizes and worth, then the findings and how far to trust them."""
    lines = [headline(clustering)]
    for label, title in enumerate(clustering.titles):
        figures = clustering.counted(clustering.counts[label]), *worth_phrases(clustering, label)
        lines.append(f"  {title}: {'; '.join(figures)}")
        if territories := clustering.territories:
            lines.append(f"    {'. '.join(territories.sentences(label))}.")
        if description := clustering.descriptions[label]:
            lines.append(f"    {description}")
        if action := clustering.actions[label]:
            lines.append(f"    What to do: {action}")
    return [
        *lines,
        *findings(clustering),
        *worth_notes(clustering),
        *_remarks_on_rows(clustering),
        run_account(clustering),
        *dict.fromkeys([clustering.review.line, *clustering.review.sentences]),
    ]


def _remarks_on_rows(clustering: Clustering) -> list[str]:
    """Remarks on flagged rows, rating levels and straight-liners, each with a flag to fix it."""
    lines = []
    if rows := sorted(clustering.source.flagged.keys() - set(clustering.settings.bring_back)):
        lines.append(f"To cluster the flagged rows too: --bring-back {_row_numbers(rows)}")
    if finding := clustering.level_finding:
        is_all = len(finding.items) == len(clustering.settings.features)
        flag = "--center-rows" + ("" if is_all else ", with the ratings' columns")
        lines.append(f"{finding.sentence} To compare what each prefers: {flag}")
    if rows := clustering.ratings.straight.tolist():
        sentence = clustering.ratings.straight_sentence
        lines.append(f"{sentence} To leave them out: --set-aside {_row_numbers(rows)}")
    return lines


def _row_numbers(rows: list[int]) -> str:
    listed = " ".join(str(row + 1) for row in rows[:ROWS_NAMED])
    return f"{listed} …" if len(rows) > ROWS_NAMED else listed


def peer_lines(clustering: Clustering, peers: Peers) -> list[str]:
    names, labels = peer_names(clustering, peers)[1:], clustering.placement.labels[peers.rows]
    lines = [peers_sentence(clustering, peers)]
    for name, label, distance, how in zip(
        names, labels, peers.distances, differences(clustering, peers), strict=True
    ):
        lines.append(f"  {name} (cluster {label + 1}, {number(distance)} away): {how}")
    return lines


def typing_tool_lines(tool: TypingTool) -> list[str]:
    lines = [tool.summary]
    for rank, added, accuracy in tool.curve.itertuples():
        unused = " (not used)" if rank > len(tool.features) else ""
        lines.append(f"  Column {rank}, {added}: {percent(accuracy)}{unused}")
    for cluster, name, _, recall, _ in tool.by_cluster.itertuples():
        lines.append(f"  {cluster} · {name}: {percent(recall)} of its rows are found")
    return lines


def assignment_lines(changes: Changes) -> list[str]:
    """How many rows were placed, and each cluster's share against the earlier one."""
    assignment, (when, shares) = changes.assignment, changes.earlier
    lines = [assignment.headline]
    for row, then in zip(assignment.shares.itertuples(), shares, strict=True):
        share = f"{percent(row.share_now)}, against {percent(then)} {when.lower()}"
        size = assignment.model.counted(row.rows_now)
        lines.append(f"  {row.cluster} · {row.cluster_name}: {size} ({share})")
    return [*lines, *assignment.notes]


def moves_lines(moves: Moves) -> list[str]:
    """A summary of the moves between clusters, with a table of counts by cluster number."""
    table, lines = moves.table, []
    if len(table.columns) <= TERMINAL_COLUMNS:
        cells = [["from \\ to", *table.columns]]
        cells += [[title, *(f"{count:,}" for count in row)] for title, *row in table.itertuples()]
        cells = [[cell.split(" · ")[0] for cell in row] for row in cells]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  " + "  ".join(map(str.rjust, row, widths)) for row in cells]
    return [moves.headline, *lines, *moves.notes]
