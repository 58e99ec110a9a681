"""Files that people wrote, and replies that Azure sent."""

import json

import pytest

from apps.planning.errors import Invalid
from apps.planning.formats.exporting import export_strategy
from apps.planning.formats.importing import read_strategies
from tests.recordings import samples


def test_every_stages_file_comes_back_as_it_was():
    files = list(samples().glob("user-files/stages/*.json"))

    assert files
    for file in files:
        [strategy] = read_strategies(file.read_bytes())
        exported = export_strategy(strategy.name, strategy.stages, "stages")
        assert json.loads(exported.text) == json.loads(file.read_bytes()), file.name


def test_the_aso_samples_in_one_file_give_their_strategy_and_back():
    files = samples().glob("user-files/aso/*.yaml")

    [strategy] = read_strategies(b"\n---\n".join(file.read_bytes() for file in files))

    assert strategy.stages == [{"name": "stage1", "groups": [{"name": "group1"}]}]
    assert read_strategies(export_strategy(strategy.name, strategy.stages, "aso").text) == [
        strategy
    ]


@pytest.mark.parametrize(
    ("pattern", "kind"),
    [
        ("maintenance/*", "a maintenance configuration"),
        ("aso/*maintenance*", "a maintenance configuration"),
        ("aso/*member*", "a fleet member"),
        ("aso/*profile*", "an auto-upgrade profile"),
        ("aso/*run*", "an update run"),
    ],
)
def test_the_other_files_say_what_they_are(pattern, kind):
    files = list(samples().glob(f"user-files/{pattern}"))

    assert files
    for file in files:
        with pytest.raises(Invalid, match=f"This is {kind}"):
            read_strategies(file.read_bytes())


def test_every_strategy_that_azure_returned_is_read():
    replies = [
        json.dumps(exchange["response_body"])
        for file in samples().glob("recordings/fleet-*.json")
        for exchange in json.loads(file.read_bytes())
        if '"strategy"' in json.dumps(exchange.get("response_body"))
    ]

    assert replies
    assert all(strategy.name for reply in replies for strategy in read_strategies(reply))
