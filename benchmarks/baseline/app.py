"""The small app that an analyst would write: the yardstick for the page benchmark."""

import io

import pandas as pd
import plotly.express as px
import streamlit as st
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

DRAWN_POINTS = 3_000  # as many as the workbench draws


@st.cache_resource(max_entries=2)
def load(file_id, _file):
    """The table, scaled and projected once, so that a slider pays for the fit and chart alone."""
    if _file is None:
        frame = pd.DataFrame(make_blobs(11, random_state=0)[0], columns=["x", "y"])
    else:
        frame = pd.read_csv(io.BytesIO(_file.getvalue()))
    numbers = frame.select_dtypes("float")
    X = StandardScaler().fit_transform(numbers.fillna(numbers.median()))
    drawn = frame.sample(min(len(frame), DRAWN_POINTS), random_state=0)
    drawn[["first", "second"]] = PCA(2).fit_transform(X[drawn.index])
    return X, drawn


st.set_page_config(layout="wide")
st.title("Baseline")
file = st.sidebar.file_uploader("Table", max_upload_size=1024)
k = st.sidebar.slider("Clusters (k)", 1, 30, 3)
init = st.sidebar.select_slider("Start (init)", ["random", "k-means++"], "k-means++")
seed = st.sidebar.slider("Seed", 0, 100, 0)

X, drawn = load(file and file.file_id, file)
model = KMeans(k, init=init, n_init=10, random_state=seed).fit(X)
figure = px.scatter(
    drawn.assign(cluster=model.labels_[drawn.index].astype(str)),
    x="first",
    y="second",
    color="cluster",
    hover_name="name" if "name" in drawn else None,
    title=f"{len(X):,} rows, k = {k}, {init}, seed {seed}: cost {model.inertia_:,.1f}",
)
st.plotly_chart(figure)
