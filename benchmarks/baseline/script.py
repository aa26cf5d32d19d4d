"""What an analyst would write instead of the command: python script.py FILE K OUT FEATURE..."""

import sys

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

file, k, out, *features = sys.argv[1:]
frame = pd.read_csv(file)
X = StandardScaler().fit_transform(frame[features].fillna(frame[features].median()))
frame["cluster"] = KMeans(int(k), n_init=10, random_state=0).fit_predict(X) + 1
frame.to_csv(out, index=False)
