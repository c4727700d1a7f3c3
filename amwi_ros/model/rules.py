"""Picks the rule that a preset names."""

from amwi_ros.model.interfaces import Backbone, Rule
from amwi_ros.model.presets import Preset
from amwi_ros.model.whitened import WhitenedRule


def make_rule(preset: Preset, backbone: Backbone) -> Rule:
    """Return the preset's rule, with nothing learnt."""
    return WhitenedRule(preset, backbone)
