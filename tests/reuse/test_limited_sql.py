from dataclasses import replace

from kmeans_core import cluster_table


def test_every_database_gives_size_limited_rows_their_clusters(database, customers, tuned):
    frame = customers()
    found = cluster_table(frame, replace(tuned.settings, set_aside=(), min_size=0.23))
    assert min(found.model.offsets) < 0
    assert database.clusters(found.model, frame) == list(found.placement.labels + 1)
