"""The usual script from a log to segments: python log_script.py LOG OUT"""

import sys

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

log = pd.read_csv(sys.argv[1], parse_dates=["InvoiceDate"], dtype={"InvoiceNo": str})
today = log["InvoiceDate"].max().normalize()
log = log.dropna(subset=["CustomerID"])
log["Amount"] = log["Quantity"] * log["UnitPrice"]
orders = log[log["Amount"] >= 0].groupby("CustomerID")
customers = pd.DataFrame(
    {
        "Days since last order": (today - orders["InvoiceDate"].max().dt.normalize()).dt.days,
        "Orders": orders["InvoiceNo"].nunique(),
        "Total spend": log.groupby("CustomerID")["Amount"].sum(),
    }
).dropna()
X = StandardScaler().fit_transform(np.log1p(customers.clip(lower=0)))
customers["cluster"] = KMeans(4, n_init=10, random_state=0).fit_predict(X)
customers.to_csv(sys.argv[2])
