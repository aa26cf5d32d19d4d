"""What an analyst would write to choose k too: python sweep_script.py FILE OUT FEATURE..."""

import sys

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import StandardScaler

file, out, *features = sys.argv[1:]
frame = pd.read_csv(file)
X = StandardScaler().fit_transform(frame[features].fillna(frame[features].median()))
fits = [KMeans(k, n_init=10, random_state=0).fit_predict(X) for k in range(2, 11)]
best = max(fits, key=lambda labels: silhouette_score(X, labels, sample_size=5000, random_state=0))
frame["cluster"] = best + 1
frame.to_csv(out, index=False)
