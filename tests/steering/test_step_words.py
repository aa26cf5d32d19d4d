from dataclasses import replace

from kmeans_core import RollUp, Settings
from kmeans_core.steering.choices import differences


def test_a_change_to_a_roll_up_names_what_changed():
    plan = RollUp("who", "day")
    before = Settings(["Orders"], roll_up=plan)
    after = replace(before, roll_up=replace(plan, days=90, curve="week"))
    assert differences(before, after) == ["roll-up: window, curve"]
