"""The short report on a later table: one HTML file, with no script and no row's id in it."""

from importlib.resources import files

import jinja2

from kmeans_core.model.assigning import Assignment
from kmeans_core.model.moves import REAL_MOVE, Moves
from kmeans_core.model.refit import FreshFit
from kmeans_core.plots.moves import moves_plot
from kmeans_core.plots.style import color
from kmeans_core.wording import percent

ROUTES = 8
CROSSED_CLUSTERS = 12  # fit across a page


def changes_html(assignment: Assignment, moves: Moves | None, fresh: FreshFit | None) -> str:
    source = files(__name__).joinpath("changes.html").read_text("utf-8")
    template: jinja2.Template = jinja2.Template(
        source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    plot = moves_plot(moves) if moves else None
    return template.render(
        assignment=assignment,
        moves=moves,
        fresh=fresh,
        flow=plot.to_dict() if plot else None,
        routes=moves.routes.head(ROUTES).fillna({"changed_most": ""}) if moves else None,
        crossed=len(assignment.counts) <= CROSSED_CLUSTERS,
        real_move=REAL_MOVE,
        color=color,
        percent=percent,
    )
