from pathlib import Path

from kmeans_core import Settings, cluster_table, load_model, read_table, refit


def test_descriptions_and_actions_last_through_the_model_file_and_a_refit():
    table = read_table(Path(__file__).parents[2] / "data" / "dogs.csv")
    settings = Settings(["height (inches)", "weight (pounds)"], scale="none")
    dogs = cluster_table(table, settings).described({1: " Lap dogs "}, actions={3: "Walk"})
    model = load_model(dogs.model.to_json().encode())
    for result in (dogs, model, refit(model, table)):
        assert (result.descriptions, result.actions) == (("Lap dogs", "", ""), ("", "", "Walk"))
