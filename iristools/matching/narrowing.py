"""Cutting a large gallery down for a few probes, before its names are read: that would take longer than the search."""

import unicodedata

import numpy as np

from iristools.matching.codes import CodeComparator
from iristools.matching.collection import Collection

FEW_PROBES = 16  # whose shortlists together are still a small part of the gallery


def narrowed(references: Collection, probes: Collection, comparator: CodeComparator, top: int) -> Collection:
    """The references on any probe's shortlist, and all that may have a probe's label, which tell if it has a mate."""
    chosen = np.zeros(len(references), bool)
    for places in comparator.shortlist(np.arange(len(probes)), np.arange(len(references)), top):
        chosen[places] = True
    labels = references.column("eye")
    for label in set(probes.column("eye").tolist()) - {""}:
        subject, slash, _ = label.rpartition("/")  # a side has many spellings
        for start in {unicodedata.normalize(form, subject + slash or label) for form in ("NFC", "NFD")}:
            chosen |= np.strings.startswith(labels, start)
    return references.where(chosen) if chosen.any() else references
