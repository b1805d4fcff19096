"""The first step of a segment: which candidates are sound, and how much each one's vote weighs."""
