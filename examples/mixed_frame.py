"""A Pipeline over a frame with numbers, gaps and categories, whose rows have names."""

import numpy as np
import pandas as pd
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from akalls import KernelAKALLS

rng = np.random.default_rng(0)
parcels = pd.DataFrame(
    {
        "grams": rng.lognormal(7, 1, 3000),
        "km": np.where(rng.random(3000) < 0.05, np.nan, rng.uniform(5, 900, 3000)),
        "service": rng.choice(["post", "courier", "freight"], 3000),
    },
    index=[f"parcel-{number}" for number in range(3000)],
)
late = (parcels["service"] == "post") & (parcels["grams"] > 1500) | (parcels["km"] > 750)

columns = make_column_transformer((SimpleImputer(), ["grams", "km"]), (OneHotEncoder(), ["service"]))
pipeline = make_pipeline(columns, KernelAKALLS(budget=100, random_state=0))
with sklearn.config_context(enable_metadata_routing=True):
    pipeline.fit(parcels, oracle=lambda ids: late.loc[ids], ids=parcels.index)
print(f"First question: {pipeline[-1].queried_[0]}. Accuracy: {pipeline.score(parcels, late):.1%}")
