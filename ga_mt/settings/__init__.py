"""Typed settings, and where their values come from."""

from ga_mt.settings.attack import AttackSettings
from ga_mt.settings.fields import (
    GIVEN_TRUST,
    JUDGE_SETTINGS,
    MACHINE_SETTINGS,
    RAY_SETTINGS,
    SERVED_ORIGIN,
    SERVER_SETTINGS,
    TOPICS,
    Settings,
    plugin_texts,
    with_hashes,
)
from ga_mt.settings.loading import load_attack_settings, load_settings
from ga_mt.settings.presets import DEFAULT_PRESET, PRESETS

__all__ = [
    "DEFAULT_PRESET",
    "GIVEN_TRUST",
    "JUDGE_SETTINGS",
    "MACHINE_SETTINGS",
    "PRESETS",
    "RAY_SETTINGS",
    "SERVED_ORIGIN",
    "SERVER_SETTINGS",
    "TOPICS",
    "AttackSettings",
    "Settings",
    "load_attack_settings",
    "load_settings",
    "plugin_texts",
    "with_hashes",
]
