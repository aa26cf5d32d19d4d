"""A row's values worked out in turn, without writing any expression twice."""

from collections import Counter
from collections.abc import Callable, Sequence

from sqlglot import exp

from kmeans_core.sql.dialects import Sql

_EARLIER = "kmeans_earlier"


class Layers:
    """Each layer is a list of values, which the next one knows as the `fields` of its `owner`."""

    def __init__(self, values: Sequence[Sql]) -> None:
        self.layers = [list(values)]

    def then(self, change: Callable[[list[Sql]], Sequence[Sql]]) -> None:
        """Work out new values from the last. Where each is needed once, they share its layer."""
        last = self.layers[-1]
        values = [own.copy() for own in change(fields(_EARLIER, len(last)))]
        gaps = [gap for value in values for gap in value.find_all(exp.Column) if _is_gap(gap)]
        uses = Counter(map(_position, gaps))
        if any(count > 1 and not isinstance(last[at], exp.Column) for at, count in uses.items()):
            last = fields(owner(len(self.layers) - 1), len(last))
        else:
            self.layers.pop()

        def filled(node: Sql) -> Sql:
            if not _is_gap(node):
                return node
            value = last[_position(node)].copy()
            return exp.Paren(this=value) if isinstance(value, exp.Binary) and node.parent else value

        self.layers.append([value.transform(filled, copy=False) for value in values])

    @property
    def results(self) -> list[Sql]:
        """The fields of the last layer."""
        return fields(owner(len(self.layers) - 1), len(self.layers[-1]))


def owner(layer: int) -> str:
    """Prefixed, because DuckDB would take a column of that name for the owner of `name.field`."""
    return f"kmeans_row{layer + 1}"


def field_names(count: int) -> list[str]:
    return [f"f{number}" for number in range(1, count + 1)]


def fields(of: str, count: int) -> list[Sql]:
    return [exp.column(name, of) for name in field_names(count)]


def _is_gap(node: Sql) -> bool:
    return isinstance(node, exp.Column) and node.table == _EARLIER


def _position(gap: Sql) -> int:
    return int(gap.name[1:]) - 1
