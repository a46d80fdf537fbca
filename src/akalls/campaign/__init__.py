"""Labelling over days, with every answer kept in one SQLite file."""

from akalls.campaign._campaign import Campaign
from akalls.campaign._store import read_labels

__all__ = ["Campaign", "read_labels"]
