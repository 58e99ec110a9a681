import json

import pytest
import yaml
from django.core.management import CommandError, call_command

from tests.estates import STAGES


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "stages.json"
    path.write_text(json.dumps({"stages": STAGES}), encoding="utf-16")
    return str(path)


def test_the_command_prints_only_the_file_and_stores_nothing(installation, file):
    result = installation.run("convert", file, "--to", "stages")

    assert (json.loads(result.stdout), result.stderr) == ({"stages": STAGES}, "")
    assert not (installation.folder / "data").exists()


def test_a_loss_must_be_accepted_and_is_still_named(file, capsys):
    with pytest.raises(CommandError, match="cannot hold:\n- gates"):
        call_command("convert", file, "--to", "aso")
    assert capsys.readouterr().out == ""

    call_command("convert", file, "--to", "aso", "--accept-loss", "--name", "careful")

    printed = capsys.readouterr()
    assert yaml.safe_load(printed.out)["spec"]["azureName"] == "careful"
    assert "Left out gates" in printed.err


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(CommandError, match=r"Cannot read .*nothing\.json: No such file"):
        call_command("convert", str(tmp_path / "nothing.json"), "--to", "stages")
