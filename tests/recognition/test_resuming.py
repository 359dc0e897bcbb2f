import os
import re
import subprocess
import sys

import pytest

import emdata
from emdata import EmdataError
from tests.recognition import small
from tests.recognition.small import Small

OPTIONS = {"clip_percentile": 40, "averaging": 0.3}


def train(cube, **changes):
    usual = {"model": Small, "options": OPTIONS, "epochs": 6, "batch_size": 64}
    return emdata.train(cube, **usual | changes)


def interrupted(cube, epochs=3, **changes):
    Small.interrupt_after = epochs
    with pytest.raises(KeyboardInterrupt):
        train(cube, **changes)


def result(folder):
    """All that a finished training leaves, but for its times."""
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    files["checkpoint.json"] = re.sub(rb'(seconds|origin)": .*', b"", files["checkpoint.json"])
    return files


@pytest.fixture(scope="module")
def whole(cube, tmp_path_factory):
    return result(train(cube, out=tmp_path_factory.mktemp("whole")).path)


def test_ctrl_c_twice_changes_nothing(cube, whole, tmp_path, caplog):
    interrupted(cube, 3, out=tmp_path / "run")
    with pytest.raises(EmdataError, match="not finished"):
        emdata.evaluate(tmp_path / "run", cube)
    interrupted(cube, 2, out=tmp_path / "run")
    train(cube, out=tmp_path / "run")
    assert re.findall(r"after epoch (\d)", caplog.text) == ["3", "5"]
    assert result(tmp_path / "run") == whole


def test_a_kill_changes_nothing(cube, whole, cli, tmp_path):
    emdata.Store().commit(cube, "ships")
    words = ["train", "--model", f"{small.__file__}:Small", "--epochs", "6", "--batch-size", "64"]
    words += [f"--option={name}={value}" for name, value in OPTIONS.items()]
    killed = subprocess.run(
        [sys.executable, "-m", "emdata", *words],
        cwd=tmp_path,
        env=os.environ | {"KILL_AT_EPOCH": "4"},
        capture_output=True,
        text=True,
    )
    assert killed.returncode not in (0, 1, 2), killed.stderr
    folder = tmp_path / re.search(r"--resume (\S+)", killed.stderr)[1]
    (folder / "unfinished-0123456789ab").mkdir()  # as if it had been writing
    assert cli(*words, "--resume", folder).code == 0
    assert result(folder) == whole


def test_another_training_is_refused_unless_it_may_overwrite(cube, whole, tmp_path):
    interrupted(cube, out=tmp_path, seed=1)
    state = (tmp_path / "unfinished.safetensors").read_bytes()
    for changes, message in [
        ({"seed": 0}, r"seed was 1 \(now 0\)"),
        ({"epochs": 7}, "epochs was 6"),
        ({"polarization": "HH"}, "polarization was HH,VV"),
        ({"options": OPTIONS | {"act": "ReLU"}}, "act was Tanh"),
        ({"memory": 1000}, "streaming"),
        ({"seed": 0, "resume": tmp_path, "overwrite": True}, "seed was 1"),
    ]:
        with pytest.raises(EmdataError, match=message):
            train(cube, **{"out": tmp_path, "seed": 1} | changes)
    with pytest.raises(EmdataError, match="the data was"):
        train(emdata.split(cube, seed=1), out=tmp_path, seed=1)
    assert (tmp_path / "unfinished.safetensors").read_bytes() == state
    assert result(train(cube, out=tmp_path, overwrite=True).path) == whole


@pytest.mark.parametrize("place", [3, 40, 400, -1])
def test_a_flipped_bit_in_the_state_is_found(cube, tmp_path, place):
    interrupted(cube, 1, out=tmp_path)
    content = bytearray((tmp_path / "unfinished.safetensors").read_bytes())
    content[place] ^= 1
    (tmp_path / "unfinished.safetensors").write_bytes(content)
    with pytest.raises(EmdataError, match=r"not the file that was saved.*--overwrite"):
        train(cube, out=tmp_path)


def test_there_is_nothing_to_resume_before_an_epoch_ends(cube, tmp_path):
    interrupted(cube, 0, out=tmp_path / "run")
    assert not list(tmp_path.iterdir())
    with pytest.raises(EmdataError, match="no unfinished training"):
        train(cube, resume=tmp_path / "run")


def test_a_divergence_leaves_nothing(cube, tmp_path):
    class Diverging(Small):
        def penalty(self):
            return float("nan") if self.epochs == 2 else 0.0

    with pytest.raises(EmdataError, match=r"diverged in epoch 3.*learning_rate"):
        train(cube, model=Diverging, out=tmp_path / "runs" / "run")
    assert not list(tmp_path.iterdir())
