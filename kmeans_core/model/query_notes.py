"""What someone who imports the clustered file and runs the query must know first."""

from kmeans_core.model.fitted import FittedModel
from kmeans_core.tables.table import quoted
from kmeans_core.wording import counted


def query_notes(model: FittedModel, dialect: str) -> list[str]:
    training = model.training
    notes = [
        f"The query cannot read {counted(own.unread, 'cell')} of {quoted([name])}, and gives no "
        "answer for those rows. Import the rows as Parquet instead."
        for name, own in training.notations.items()
        if own.unread
    ]
    if garbled := [name for name, own in training.notations.items() if own.misleads(dialect)]:
        notes.append(
            f"Import {quoted(garbled)} as text. A database that guesses the type may get other "
            "values, so the query then gives no answer."
        )
    reading = training.reading
    if reading.format == "text" and reading.header_row == 0:
        names = quoted(training.columns, most=2)
        notes.append(f"The file has no header, so name the table's columns {names}.")
    elif reading.format == "text" and (reading.header_row or 1) > 1:
        notes.append(f"The header is in row {reading.header_row}: skip the rows above it.")
    return notes
