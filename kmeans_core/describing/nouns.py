"""What a table's rows are, so that a finding can speak of customers."""

from kmeans_core.clustering.clustering import Clustering
from kmeans_core.tables.traits import GLANCE, name_words

_PLURALS = {"country": "countries", "company": "companies", "city": "cities"} | {
    noun: f"{noun}s"
    for noun in (
        "account", "client", "customer", "donor", "employee", "household", "member", "patient",
        "player", "product", "respondent", "school", "state", "store", "student", "user",
    )
}  # fmt: skip
_SHORT = {"cust": "customer", "resp": "respondent"}
_NAMING = {"id", "no", "number", "name", "key", "code"}


def row_nouns(clustering: Clustering) -> tuple[str, str]:
    """The singular and the plural: from the first label, if each row has its own."""
    for name in clustering.settings.labels[:1]:
        words = [_SHORT.get(word, word) for word in name_words(name) if word not in _NAMING]
        if len(words) == 1 and words[0] in _PLURALS:
            column = clustering.table.frame[name]
            glances = column.head(GLANCE), column.iloc[:: 1 + len(column) // GLANCE]
            if all(own.dropna().is_unique for own in glances):
                return words[0], _PLURALS[words[0]]
    return "row", "rows"
