import pytest

from bench.registry import DATASETS, METRICS, SYSTEMS
from bench.settings import Settings, parse_overrides
from commands import bench_json, refusal
from corpora import write


def asrg(*assignments, name="asrg", **scopes):
    return SYSTEMS.configure(name, Settings.load(overrides=parse_overrides(assignments, name), **scopes))


@pytest.mark.parametrize("protocol", ["fair", "paper"])
@pytest.mark.parametrize("preset", ["smoke", "small", "full"])
def test_every_built_in_is_valid_under_every_preset(preset, protocol):
    listed = bench_json(f"list --preset {preset} --protocol {protocol}")
    settings = Settings.load(preset=preset, protocol=protocol)
    for kind, registry in (("systems", SYSTEMS), ("metrics", METRICS), ("datasets", DATASETS)):
        assert [row["name"] for row in listed[kind] if row["tasks"]] == registry.names(settings)


def test_the_users_file_beats_the_preset_and_set_beats_both():
    assert asrg().hidden_size != 70
    write(
        "bench.toml",
        "\ufeff[systems.asrg]\r\nhidden_size = 70\r\n[presets.full.systems.asrg]\r\nhidden_size = 80",
    )
    assert (asrg().hidden_size, asrg(preset="full").hidden_size, asrg("hidden_size=90").hidden_size) == (
        70,
        80,
        90,
    )


def test_a_users_shared_value_beats_a_packaged_particular_one():
    assert asrg("recurrent.training.epochs=7").training.epochs == 7


def test_a_variant_follows_its_base_but_for_what_defines_it():
    write("bench.toml", "[systems.asrg]\nalpha = 0.9\nconfidence = true")
    assert asrg(name="asrg-nocf") == asrg("confidence=false")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--set hiden_size=3", "Did you mean 'hidden_size'"),
        ("--set training.epoch=3", "Did you mean 'training.epochs'"),
        ("--set data.max_pol=3", "Did you mean 'max_pool'"),
        ("--set systems.asgr.alpha=1", "Did you mean 'asrg'"),
        ("--set hidden_size=wide", "systems.asrg.hidden_size: Input should be a valid integer"),
        ("--set alpha=nan", "finite"),
        ("--set alpha", "key=value"),
        ("--preset smal", "Did you mean 'small'"),
        ("--metrics blue-4", "Did you mean 'bleu-4'"),
        ("--device tpu", "auto, cpu, cuda"),
        ("--device cuda:99", "CUDA devices"),
    ],
)
def test_faults_on_the_command_line(arguments, message):
    assert message in refusal(f"run --system asrg --dataset demo {arguments}")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[system.asrg]", "Did you mean 'systems'"),
        ("[presets.full.systems.asgr]", "Did you mean 'asrg'"),
        ("[on.yelpp.data]", "Did you mean 'yelp'"),
        ("systems = 3", "must be a table"),
        ("[systems\n", "line 1"),
    ],
)
def test_faults_in_the_file(content, message):
    write("bench.toml", content)
    assert message in refusal("run --system template --dataset demo")
