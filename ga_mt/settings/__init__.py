"""Typed settings, and where their values come from."""

from ga_mt.settings.fields import (
    DEFAULT_PRESET,
    MACHINE_SETTINGS,
    RAY_SETTINGS,
    AttackSettings,
    Settings,
    StrategyName,
)
from ga_mt.settings.loading import PRESETS, load_attack_settings, load_settings

__all__ = [
    "DEFAULT_PRESET",
    "MACHINE_SETTINGS",
    "PRESETS",
    "RAY_SETTINGS",
    "AttackSettings",
    "Settings",
    "StrategyName",
    "load_attack_settings",
    "load_settings",
]
