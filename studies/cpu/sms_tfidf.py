"""The classic spam filter, for sms-spam.toml: logistic regression on the TF-IDF of words."""

from functools import cache
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

TRAIN = Path(__file__).parents[2] / "data/sms_spam/train.csv"


@cache
def _fitted() -> Pipeline:
    rows = pd.read_csv(TRAIN, keep_default_na=False)
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(class_weight="balanced"))
    return pipeline.fit(rows["text"], rows["label"] == "spam")


def spam_probability(texts: list[str]) -> list[float]:
    return list(_fitted().predict_proba(texts)[:, 1])
