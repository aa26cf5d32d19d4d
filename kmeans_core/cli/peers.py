"""The command's --peers: finding the row that is meant, and listing the rows most like it."""

import re
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kmeans_core.cli.outputs import check_ending, named, opened
from kmeans_core.cli.terminal import Voice
from kmeans_core.clustering import Clustering
from kmeans_core.errors import InputError
from kmeans_core.export.csv_file import frame_csv
from kmeans_core.profiling.peers import Peers, differences, peer_names, peer_table, peers_sentence
from kmeans_core.tables.table import Table, quoted
from kmeans_core.wording import number

_ROW_NUMBER = re.compile(r"(row )?(\d{1,12})")


def outputs(options: Namespace) -> list[Path]:
    """The file that is asked for, if any, once the flags are known to make sense."""
    if options.peers_csv is None:
        return []
    if options.peers is None:
        raise InputError("--peers-csv needs --peers, to say whose peers it holds.")
    check_ending("--peers-csv", options.peers_csv, [".csv"])
    return [options.peers_csv]


def give(clustering: Clustering, options: Namespace, voice: Voice) -> None:
    row = _row_named(clustering.table, clustering.settings.labels, options.peers)
    peers = clustering.peers_of(row, options.peers_count)
    voice.tell(*_lines(clustering, peers))
    if options.peers_csv:
        with opened(options.peers_csv) as file:
            file.write(frame_csv(peer_table(clustering, peers), clustering.table.source))
        voice.tell(f"Wrote the peers to {named(options.peers_csv)}.")


def _row_named(table: Table, labels: Sequence[str], text: str) -> int:
    """The position of the row with this label or, if none has it, this number from 1."""
    wanted = text.strip().lower()
    for name in labels:
        cells = table.frame[name].astype("str").str.strip().str.lower()
        rows = np.flatnonzero(cells.isin([wanted, f"{wanted}.0"]))
        if len(rows) > 1:
            raise InputError(
                f"{len(rows):,} rows have {quoted([text])} as their {quoted([name])}. "
                f"Name one by its number, as in --peers 'row {rows[0] + 1}'."
            )
        if len(rows):
            return int(rows[0])
    if (match := _ROW_NUMBER.fullmatch(wanted)) and 1 <= int(match[2]) <= len(table.frame):
        return int(match[2]) - 1
    label = f"a value of {quoted(labels)}, or " if labels else ""
    raise InputError(
        f"No row is called {quoted([text])}. "
        f"Give --peers {label}a row number from 1 to {len(table.frame):,}."
    )


def _lines(clustering: Clustering, peers: Peers) -> list[str]:
    listed = zip(
        peer_names(clustering, peers)[1:],
        clustering.placement.labels[peers.rows].tolist(),
        peers.distances.tolist(),
        differences(clustering, peers),
        strict=True,
    )
    return [
        peers_sentence(clustering, peers),
        *(
            f"  {name} (cluster {at + 1}, {number(far)} away): {how}"
            for name, at, far, how in listed
        ),
    ]
