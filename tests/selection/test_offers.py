"""Curves, places and rates are noticed, offered, named and drawn where a table calls for them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pptx import Presentation

from kmeans_core import RollUp, Settings, cluster_table, suggest_settings

MONTHS = pd.date_range("2024-01", periods=12, freq="MS").strftime("%b").tolist()
HOURS = [f"{hour:02}:00" for hour in range(24)]
WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


def curves(headings, *peaks):
    """Twenty rows of all sizes for each list of periods that are high."""
    random = np.random.default_rng(0)
    shapes = np.array([1 + np.isin(range(len(headings)), peak) for peak in peaks]).repeat(20, 0)
    cells = shapes * random.lognormal(5, 1, (len(shapes), 1)) * random.normal(1, 0.02, shapes.shape)
    return pd.DataFrame(cells, columns=headings)


def homes(**others):
    random = np.random.default_rng(0)
    middles = np.array([[53.8, -1.5], [53.5, -2.2], [54.3, -0.4]]).repeat(30, axis=0)
    places = middles + random.normal(0, 0.02, middles.shape)
    return pd.DataFrame(places, columns=["Latitude", "Longitude"]).assign(**others)


def players():
    random = np.random.default_rng(0)
    minutes = random.uniform(3, 36, 90)
    styles = np.array([[3, 3, 1, 1], [1, 1, 3, 3]]).repeat(45, axis=0)
    figures = styles * minutes[:, None] * random.normal(1, 0.05, styles.shape)
    frame = pd.DataFrame(figures, columns=["threes", "assists", "blocks", "rebounds"])
    return frame.assign(minutes=minutes, height=random.normal(200, 8, 90)).round(1)


def first_answer(frame, k):
    return cluster_table(frame, suggest_settings(frame, k=k))


@pytest.mark.parametrize(
    ("headings", "peaks", "names"),
    [
        (MONTHS, [[11], [], [5, 6, 7]], {"December peak", "Flat", "June to August peak"}),
        (MONTHS, [[11, 0], [2, 8]], {"December to January peak", "March and September peaks"}),
        (MONTHS[6:], [[0, 5], [2]], {"July and December peaks", "September peak"}),
        (MONTHS[9:] + MONTHS[:3], [[2, 3], [1]], {"December to January peak", "November peak"}),
        (HOURS, [[18, 19, 20], [7, 8], [23, 0, 1]], {"Evenings", "Mornings", "Nights"}),
        (HOURS, [[11], [13]], {"Midday (11:00)", "Midday (13:00)"}),
        (WEEKDAYS, [[5, 6], [0, 1, 2, 3, 4], [3]], {"Weekends", "Weekdays", "Thursday peak"}),
        (
            pd.period_range("2023-01", periods=24, freq="M").astype(str).tolist(),
            [[11, 23], [2]],
            {"December peak", "2023-03 peak"},
        ),
    ],
)
def test_a_name_says_when_a_curve_peaks(headings, peaks, names):
    clustering = first_answer(curves(headings, *peaks), len(peaks))
    assert clustering.settings.curve == tuple(headings)
    assert set(clustering.names) == names
    assert clustering.counts.tolist() == [20] * len(peaks)


@pytest.mark.parametrize("start", ["2024-01", "2024-11"])
@pytest.mark.parametrize("months", [3, 6, 11])
def test_a_log_of_part_of_a_year_is_grouped_by_shape(start, months):
    days = pd.date_range(start, pd.Timestamp(start) + pd.DateOffset(months=months))[:-1]
    wide = curves(days, range(20), range(35, 55)).rename_axis(index="store", columns="day")
    log, plan = wide.stack().rename("sales").reset_index(), RollUp("store", "day", None, "sales")
    settings = suggest_settings(log, k=2, per=replace(plan, curve="month"))
    assert len(settings.curve) == months
    clusters = cluster_table(log, settings).rows["cluster"]
    assert clusters[:20].nunique() == clusters[20:].nunique() == 1


def test_years_are_compared_by_level_and_numbered_questions_are_no_curve():
    clustering = first_answer(curves([str(year) for year in range(2000, 2012)], [], []), 2)
    assert clustering.settings.curve == ()
    assert set(clustering.names) == {"Low level", "High level"}
    assert suggest_settings(curves([f"Q{n}" for n in range(1, 13)], [1], [5])).curve == ()


def test_each_curve_is_a_line_in_a_band_and_a_line_in_the_deck(tmp_path):
    clustering = first_answer(curves(MONTHS, [11], []), 2)
    traces = clustering.plot().data
    lines = [trace for trace in traces if trace.mode == "lines"]
    assert [trace.name for trace in lines] == list(clustering.titles)
    assert max(trace.y[11] for trace in lines) == pytest.approx(100 * 24 / 13, rel=0.02)
    assert sum(len(trace.x) == 24 for trace in traces if trace.fill) == 2
    clustering.save(tmp_path / "deck.pptx")
    shapes = [s for slide in Presentation(tmp_path / "deck.pptx").slides for s in slide.shapes]
    plots = [shape.chart.plots[0] for shape in shapes if shape.has_chart]
    assert any(list(plot.categories) == MONTHS and len(plot.series) == 2 for plot in plots)


def test_a_place_alone_makes_territories_that_every_export_gives(tmp_path):
    clustering = first_answer(homes(Town=np.repeat(["Leeds", "Manchester", "Whitby"], 30)), 3)
    assert sorted(clustering.names) == ["Leeds", "Manchester", "Whitby"]
    by_cluster = clustering.rows.groupby("cluster")["cluster_distance"]
    table = clustering.center_table
    assert table["cluster_mean_km"].tolist() == pytest.approx(by_cluster.mean(), rel=1e-3)
    assert table["cluster_longest_km"].tolist() == pytest.approx(by_cluster.max(), rel=1e-3)
    for ending in ("html", "pptx", "xlsx"):
        clustering.save(tmp_path / f"out.{ending}")
    slides = Presentation(tmp_path / "out.pptx").slides
    deck = " ".join(s.text for slide in slides for s in slide.shapes if s.has_text_frame)
    book = pd.read_excel(tmp_path / "out.xlsx", header=None).to_string()
    for text in ((tmp_path / "out.html").read_text(encoding="utf-8"), deck, book):
        assert "by location" in text
        assert "Centre: 53.80" in text or "Centre: 53.79" in text


def test_without_a_town_a_territory_is_called_by_its_direction():
    assert set(first_answer(homes(), 3).names) == {"Centre", "South-west", "North-east"}
    in_a_line = pd.DataFrame({"lat": [50.0, 51, 58, 59], "lon": 0.0 + np.arange(4) / 1000})
    names = cluster_table(in_a_line, Settings(["lat", "lon"], k=4, place=["lat", "lon"])).names
    assert set(names) == {"Far south", "South (north)", "North (south)", "Far north"}


def test_longitudes_may_run_from_0_to_360():
    frame = homes()
    around = frame.assign(Longitude=frame["Longitude"] % 360)
    assert set(first_answer(around, 3).names) == set(first_answer(frame, 3).names)


def test_the_map_is_north_up_and_to_scale_across_the_date_line():
    frame = pd.DataFrame({"lat": [0, 0, 1, 1], "lon": [179.5, -179.5] * 2})
    figure = cluster_table(frame, Settings(["lat", "lon"], k=1, place=["lat", "lon"])).plot()
    assert list(figure.data[0].x) == pytest.approx([-55.6, 55.6] * 2, abs=0.1)
    assert list(figure.data[0].y) == pytest.approx([-55.6, -55.6, 55.6, 55.6], abs=0.1)
    assert (figure.layout.yaxis.scaleanchor, figure.layout.yaxis.scaleratio) == ("x", 1)


def test_beside_other_measures_a_place_is_only_offered(command):
    random = np.random.default_rng(1)
    frame = homes(price=random.lognormal(12, 0.3, 90), area=random.normal(90, 9, 90))
    assert suggest_settings(frame).features == ("price", "area")
    said = command(frame)
    assert "Group by location: --place Latitude Longitude" in said
    assert "Not clustered on (a latitude)" in said
    assert "Not clustered on (a latitude)" not in command(frame, "--place", "Latitude", "Longitude")


def test_rates_are_offered_when_one_column_drives_the_others(command, tmp_path):
    assert "--divide-by minutes" in command(players())
    said = command(players(), "--divide-by", "minutes", "-k", "2")
    assert "“threes”, “assists”, “blocks” and 1 more per “minutes”" in said
    clusters = pd.read_csv(tmp_path / "out.csv")["cluster"]
    assert clusters[:45].nunique() == clusters[45:].nunique() == 1
    unrelated = pd.DataFrame(np.random.default_rng(0).lognormal(size=(90, 6))).add_prefix("x")
    assert "--divide-by" not in command(unrelated)
