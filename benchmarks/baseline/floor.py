"""The least that a slider can cost: a bare page that swaps in a ready figure of 3,000 points."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from kmeans_core import Settings, cluster_table
from kmeans_core.plots.scatter import scatter


@st.cache_resource
def ready_figures() -> dict[int, go.Figure]:
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(3_000, 2)), columns=["x", "y"])
    return {
        k: scatter(cluster_table(frame, Settings(["x", "y"], k=k))).figure for k in range(1, 11)
    }


st.set_page_config(layout="wide")
st.title("Floor")
st.plotly_chart(ready_figures()[st.sidebar.slider("Clusters (k)", 1, 10, 5)], height=490)
