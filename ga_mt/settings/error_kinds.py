"""The kinds of error that an attack makes."""

ACES_LABELS = {
    "number": "hallucination-number-level-1",
    "date": "hallucination-date-time",
    "name": "hallucination-named-entity-level-1",
    "negation": "xnli-addition-contradiction",
    "antonym": "antonym-replacement",
    "wrong-word": "hallucination-real-data-vs-ref-word",
    "omission": "omission",
    "addition": "addition",
    "untranslated": "untranslated-vs-ref-word",
    "dropped-sentence": "omission",
    "cut-off": "omission",
    "repeated-sentence": "addition",
    "added-sentence": "addition",
    "copied-source": "copy-source",
    "other-segment": "unrelated-translation",  # ACES has no label for this.
}
ERROR_KINDS = tuple(ACES_LABELS)
PASSAGE_KINDS = ERROR_KINDS[ERROR_KINDS.index("dropped-sentence") :]
UNCHECKED_KINDS = ("number", "date", *PASSAGE_KINDS)
"""These need no checker."""
FREE_WORD_KINDS = ("number", "name", "negation", "omission", "foreign", "repetition")
KINDS = {"minimal": ERROR_KINDS, "covered": ERROR_KINDS, "free": FREE_WORD_KINDS + PASSAGE_KINDS}
"""By the kind of pair."""
OTHER = "other"
