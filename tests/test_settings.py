import pytest

from ga_mt import InputError, Settings, load_settings
from ga_mt.settings.presets import PRESETS


def test_flags_override_the_file_which_overrides_the_preset(write):
    config = write("c.toml", 'preset = "comet"', "seed = 4", "population = 10", 'lm = "none"')
    settings = load_settings(config=config, seed="5")
    assert (settings.seed, settings.population, settings.lm, settings.floor) == (5, 10, None, 0.01)


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_loads(preset):
    assert load_settings(preset).preset == preset


def test_the_paper_operators_bring_the_published_settings():
    settings = load_settings("consensus", operators="paper", population=500)
    assert (settings.population, settings.generations) == (500, 300)
    assert (settings.elite, settings.patience, settings.crossover_rate) == (0, None, 0.1)


def test_weights_take_any_sign_and_models_keep_their_colons():
    settings = load_settings(fitness="chrf=1, comet:a/b=-0.25,bleu")
    assert settings.fitness == {"chrf": 1, "comet:a/b": -0.25, "bleu": 1}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("populaton = 3", "c.toml, line 2: unknown setting 'populaton'; did you mean 'population'"),
        ("population = 1", "c.toml, line 2: setting population cannot be 1"),
        ("fitness = {chrf = nan}", "line 2: setting fitness"),
        ("fitness = {chrf = 0}", "weight other than 0"),
        ("seed = = 1", "c.toml: not valid TOML.*line 2"),
        ('preset = "heavy"', "unknown preset 'heavy'"),
    ],
)
def test_a_bad_file_is_named_with_its_line(write, line, message):
    with pytest.raises(InputError, match=message):
        load_settings(config=write("c.toml", "# mine", line))


@pytest.mark.parametrize("preset", PRESETS)
def test_the_constructor_agrees_with_the_preset_that_it_names(preset):
    assert Settings(preset=preset, seed=3) == load_settings(preset, seed=3)


def test_bare_settings_name_a_preset_that_downloads_nothing():
    assert Settings() == load_settings(Settings().preset) == load_settings("consensus")


@pytest.mark.parametrize("typo", ["{target_lang}", "{source language}", "{ source }", "{Source}"])
def test_an_unknown_placeholder_is_an_error(typo):
    with pytest.raises(InputError, match=f"{typo} is no placeholder"):
        load_settings(prompt=f"Into {typo}: {{source}}")


def test_other_braces_in_a_prompt_are_text():
    prompt = 'Keep {0} and {{name}}. Answer {"text": ...} in {target_language}: {source}'
    assert load_settings(prompt=prompt).prompt == prompt
