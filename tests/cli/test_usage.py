"""`--help` describes every setting, with the default that a command would use."""

from dropedge_lab.cli.usage import described_settings
from dropedge_lab.lab.config.schema import SETTINGS
from tests.lab.harness import COMPOSER

DESCRIBED = {each.name: each for section in described_settings().values() for each in section}


def test_help_names_every_setting_and_group(cli):
    status, text, _ = cli("--help")
    named = {line.split()[0].partition("=")[0] for line in text.splitlines() if line[:2] == "  "}
    assert status == 0 and {*SETTINGS, "method", "recipe"} <= named


def test_typing_the_described_defaults_changes_nothing():
    described = (DESCRIBED[name] for name in SETTINGS)
    typed = [f"{name}={default}" for name, default, _ in described if default]
    assert {"train.lr=0.01", "model=gcn_b"} <= {*typed}
    assert COMPOSER.config(COMPOSER.parse_fixed(typed, "one")) == COMPOSER.config({})
