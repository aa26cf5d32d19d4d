import csv
import os
import shutil
import sqlite3
from collections import Counter
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table

ANSWERS = ("Never", "Sometimes", "Often", "Always")


def make_customers(rows=240, seed=0, blanks=0.12):
    """One column of every kind, in three loose groups."""
    random = np.random.default_rng(seed)
    group = random.integers(0, 3, rows)
    towns = np.array(["Zürich", "O'Fallon", "Αθήνα"], object)[
        (group + (random.random(rows) < 0.3)) % 3
    ]
    rare = random.random(rows) < 0.03
    towns[rare] = [f"Hamlet {number}" for number in random.integers(0, 99, rare.sum())]
    seconds = (group * 90 + random.normal(0, 60, rows)) * 86_400
    features = pd.DataFrame(
        {
            "age": (30 + 12 * group + random.normal(0, 7, rows)).round(1),
            "spend": (random.lognormal(3 + group, 1) - 15).round(2),
            "visits": random.poisson(2 + 3 * group),
            "town": pd.Series(towns, dtype="str"),
            "plan": random.choice(["basic", "plus"], rows),
            "member": pd.array(random.random(rows) < 0.2 + 0.3 * group, "boolean"),
            "returns": np.array(ANSWERS)[group + random.integers(0, 2, rows)],
            "joined": pd.Timestamp("2022-03-01") + pd.to_timedelta(seconds.round(), "s"),
        }
    )
    odds = np.where(np.arange(rows) % 12 == 0, 4 * blanks, blanks)[:, None]
    features = features.mask(random.random(features.shape) < odds)
    labels = [f"Person {seed}-{row}" for row in range(rows)]
    return features.assign(person=labels, households=random.integers(0, 4, rows))


@pytest.fixture(scope="session")
def customers():
    return make_customers


@pytest.fixture(scope="session")
def tuned():
    """A clustering of the customers, in which every kind of setting is used."""
    settings = Settings(
        ("age", "spend", "visits", "town", "plan", "member", "returns", "joined"),
        ("person",),
        k=4,
        search=False,
        start_rows=(5, 9),
        log=("spend",),
        importance={"town": 2},
        orders={"returns": ANSWERS},
        weight="households",
        set_aside=(2, 7),
    )
    return cluster_table(make_customers(), settings).renamed({2: 'Zürich\'s "best" 🙂'})


def quoted(name, mark='"'):
    return mark + name.replace(mark, 2 * mark) + mark


def plain_rows(frame):
    """Python's own values, with None for a blank. A float column keeps its NaN."""
    columns = [
        values.tolist()
        if values.dtype.kind == "f"
        else [
            None if pd.isna(v) else v.to_pydatetime() if isinstance(v, pd.Timestamp) else v
            for v in values.tolist()
        ]
        for _, values in frame.items()
    ]
    return list(zip(*columns, strict=True))


def definition(frame, name):
    kinds = {"i": "BIGINT", "f": "DOUBLE PRECISION", "b": "BOOLEAN", "M": "TIMESTAMP"}
    columns = (f"{quoted(c)} {kinds.get(v.dtype.kind, 'TEXT')}" for c, v in frame.items())
    return f"CREATE TEMPORARY TABLE {quoted(name)} ({', '.join(columns)})"


def as_written(path):
    """A CSV file's cells as text, which is how sqlite3's .import and PostgreSQL's COPY take it."""
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    return pd.DataFrame(rows, columns=header)


def fetched(cursor):
    return [column[0] for column in cursor.description], cursor.fetchall()


@contextmanager
def open_duckdb():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:

        def run(frame, name, query):
            connection.begin()
            try:
                if isinstance(frame, Path):
                    connection.execute(f"CREATE TABLE {name} AS FROM read_csv(?)", [str(frame)])
                    return fetched(connection.execute(f"SELECT position, cluster FROM ({query})"))
                connection.execute(definition(frame, name))
                marks = ", ".join(["UNNEST(?)"] * frame.shape[1])
                columns = list(map(list, zip(*plain_rows(frame), strict=True)))
                connection.execute(f"INSERT INTO {quoted(name)} SELECT {marks}", columns)
                return fetched(connection.execute(query))
            finally:
                connection.rollback()

        yield run


@contextmanager
def open_sqlite():
    def run(frame, name, query):
        with closing(sqlite3.connect(":memory:")) as connection:
            frame.to_sql(name, connection, index=False)
            return fetched(connection.execute(query))

    yield run


@contextmanager
def open_postgres():
    if not (address := os.environ.get("KMEANS_TEST_POSTGRES")):
        reason = "set KMEANS_TEST_POSTGRES to a connection string to run the SQL on PostgreSQL"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    import psycopg

    with psycopg.connect(address) as connection:

        def run(frame, name, query):
            with connection.transaction(force_rollback=True), connection.cursor() as cursor:
                cursor.execute(definition(frame, name))
                with cursor.copy(f"COPY {quoted(name)} FROM STDIN") as copy:
                    for row in plain_rows(frame):
                        copy.write_row(row)
                return fetched(cursor.execute(query))

        yield run


@contextmanager
def open_spark(folder):
    if not (find_spec("pyspark") and shutil.which("java")):
        reason = "install pyspark and Java to run the SQL on Spark"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    from pyspark.sql import SparkSession

    options = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": str(folder),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        spark = SparkSession.builder.master("local[1]").config(map=options).getOrCreate()

    def run(frame, name, query):
        if isinstance(frame, Path):
            options = {"header": True, "inferSchema": True, "multiLine": True, "escape": '"'}
            spark.read.csv(str(frame), **options).createOrReplaceTempView(name)
            return ["position", "cluster"], spark.sql(query).select("position", "cluster").collect()
        file = folder / f"{len(list(folder.iterdir()))}.parquet"
        frame.to_parquet(file, index=False, coerce_timestamps="us")
        spark.read.parquet(str(file)).createOrReplaceTempView(quoted(name, "`"))
        result = spark.sql(query)
        return result.columns, result.collect()

    with spark:
        yield run


def pytest_collection_modifyitems(items):
    """Spark takes seconds a query, so it gets each test's every fourth case unless asked."""
    seen = Counter()

    def is_kept(item):
        if getattr(item, "callspec", None) and item.callspec.params.get("database") == "spark":
            seen[item.originalname] += 1
        else:
            return True
        return seen[item.originalname] % 4 == 1 or os.environ.get("KMEANS_TEST_SPARK") == "1"

    items[:] = filter(is_kept, items)


class Database:
    def __init__(self, dialect, run):
        self.dialect, self.run = dialect, run

    def select(self, model, frame, name="customers", **options):
        """The model's query on a table of the frame's rows."""
        columns, rows = self.run(frame, name, model.to_sql(name, self.dialect, **options))
        return pd.DataFrame(list(map(tuple, rows)), columns=columns)

    def clusters(self, model, frame, name="customers", **options):
        """Each row's cluster, or 0 for none."""
        numbered = frame.assign(position=range(len(frame)))
        found = self.select(model, numbered, name, **options).sort_values("position")
        return [0 if pd.isna(cluster) else cluster for cluster in found["cluster"]]

    def imported(self, model, path):
        """The same for a plain import of a CSV file, which has a column "position"."""
        table = path if self.dialect in ("duckdb", "spark") else as_written(path)
        columns, rows = self.run(table, "imported", model.to_sql("imported", self.dialect))
        found = {int(row[columns.index("position")]): row[-1] or 0 for row in rows}
        return [found[position] for position in sorted(found)]


@pytest.fixture(
    scope="session",
    params=["duckdb", "sqlite", "postgres", pytest.param("spark", marks=pytest.mark.slow)],
)
def database(request, tmp_path_factory):
    openers = {
        "duckdb": open_duckdb,
        "sqlite": open_sqlite,
        "postgres": open_postgres,
        "spark": lambda: open_spark(tmp_path_factory.mktemp("spark")),
    }
    with openers[request.param]() as run:
        yield Database(request.param, run)
