from kmeans_core import cluster_table, load_model, refit
from kmeans_core.clustering import restore
from kmeans_core.samples import DOGS


def test_descriptions_and_actions_last_through_the_model_file_and_a_refit():
    table = DOGS.table()
    dogs = cluster_table(table, DOGS.settings).described({1: " Lap dogs "}, actions={3: "Walk"})
    model = load_model(dogs.model.to_json().encode())
    for result in (dogs, model, restore(model, table), refit(model, table)):
        assert (result.descriptions, result.actions) == (("Lap dogs", "", ""), ("", "", "Walk"))
