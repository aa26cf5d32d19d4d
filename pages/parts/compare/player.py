"""The race's figure under its own controls, which play it in the browser without the server."""

import json
from pathlib import Path

import streamlit as st

from kmeans_core.plots.race import HEIGHT, race_figure
from kmeans_core.plots.style import CONFIG
from kmeans_core.starts.race import Race

SOURCES = {
    kind: Path(__file__).with_suffix(f".{kind}").read_text(encoding="utf-8")
    for kind in ("html", "css", "js")
}


def show_player(race: Race) -> None:
    figure, film = race_figure(race)
    # Its styles also reach the container around it, which is what goes fullscreen.
    player = st.components.v2.component("race_player", **SOURCES, isolate_styles=False)
    with st.container(key="race", gap=None):
        player(data=json.dumps(film))
        # The toolbar's own fullscreen would leave the controls behind.
        config = CONFIG | {"displayModeBar": False}
        st.plotly_chart(figure, key="race_chart", config=config, height=HEIGHT)
