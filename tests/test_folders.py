"""Folders: every picture once, bad files named, resuming only what is still right, and the same on Ray."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from stylehub import Cancelled, ModelError, ParameterError, PictureError, methods, stylize, stylize_folder
from stylehub.batch import ledger
from stylehub.batch.folders import result_names
from stylehub.cli import main

NAMES = ["a.jpg", "a.png", "trip/b.png"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, photo, painting):
    monkeypatch.chdir(tmp_path)
    Path("photos/trip").mkdir(parents=True)
    for index, name in enumerate(NAMES):
        photo.rotate(90 * index).save(f"photos/{name}")
    Path("photos/notes.txt").write_text("not a picture")
    painting.save("style.png")
    photo.convert("L").save("mask.png")


def run(output="out", style="style.png", **params):
    return stylize_folder("photos", style, output, **{"method": "reinhard"} | params)


def pictures(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("[!.]*.*"))


def assert_right(name, **params):
    assert np.array_equal(
        Image.open(f"out/{name}"), stylize(f"photos/{name}", "style.png", method="reinhard", **params)
    )


def with_prepare(monkeypatch, prepare):
    monkeypatch.setitem(methods.available(), "reinhard", replace(methods.get("reinhard"), prepare=prepare))


def test_each_result_is_what_one_call_gives_and_the_style_is_analysed_once(monkeypatch):
    prepare, calls = methods.get("reinhard").prepare, []
    with_prepare(monkeypatch, lambda setup: calls.append(setup) or prepare(setup))
    report = run(strength=0.7)
    assert (len(report.written), report.kept, report.failed, len(calls)) == (3, [], {}, 1)
    assert pictures("out") == NAMES
    assert_right("a.png", strength=0.7)
    assert_right("trip/b.png", strength=0.7)


def test_a_bad_file_is_named_and_the_rest_are_done(capsys):
    Path("photos/0.jpg").write_bytes(Path("photos/a.jpg").read_bytes()[:900])
    command = ["apply", "photos", "style.png", "-o", "out", "--method", "reinhard"]
    assert main(command) == 1
    printed = capsys.readouterr()
    assert "photos/0.jpg" in printed.err
    assert printed.out == "3 written, 0 already done, 1 failed.\n"
    assert pictures("out") == NAMES
    Path("photos/0.jpg").write_bytes(Path("photos/a.jpg").read_bytes())
    assert main(command) == 0
    assert capsys.readouterr().out == "1 written, 3 already done, 0 failed.\n"


@pytest.mark.parametrize("error", [ModelError, ParameterError])
def test_a_style_that_cannot_be_prepared_ends_the_run(monkeypatch, error):
    def fail(setup):
        raise error("No picture is at fault.")

    with_prepare(monkeypatch, fail)
    with pytest.raises(error):
        run()


def test_arguments_of_the_wrong_kind_are_explained():
    with pytest.raises(ParameterError, match="Give the path"):
        stylize_folder(["photos/a.jpg"], "style.png", "out")
    with pytest.raises(ParameterError, match="done, total, outcome"):
        run(progress=True)


def test_it_takes_the_values_that_the_call_takes():
    import torch

    params = {"style": ["style.png", "mask.png"], "device": torch.device("cpu")}
    assert len(run(weights=range(1, 3), **params).written) == 3
    assert len(run(weights=range(1, 3), **params).kept) == 3
    assert len(run(weights=range(2, 4), **params).written) == 3


def test_a_cancelled_run_resumes_even_with_a_torn_ledger():
    with pytest.raises(Cancelled):
        run(progress=lambda done, total, outcome: done < 2)
    with Path("out", ledger.NAME).open("a") as file:
        file.write('\n{"trip/b.png": ["12')
    report = run()
    assert (len(report.kept), len(report.written)) == (2, 1)
    assert len(run().kept) == 3


def mirror(name):
    ImageOps.mirror(Image.open(name)).save(name)


@pytest.mark.parametrize(
    ("change", "params", "again"),
    [
        (lambda: None, {}, 0),
        (lambda: None, {"strength": 0.5}, 3),
        (lambda: None, {"method": "histogram"}, 3),
        (lambda: None, {"style": "mask.png"}, 3),
        (lambda: mirror("style.png"), {}, 3),
        (lambda: mirror("mask.png"), {}, 3),
        (lambda: mirror("photos/a.png"), {}, 1),
        (lambda: Path("out/a.png").write_bytes(b""), {}, 1),
        (lambda: Path("out/a.png").unlink(), {}, 1),
    ],
)
def test_resuming_keeps_only_what_is_still_right(change, params, again):
    run(mask="mask.png")
    change()
    assert len(run(mask="mask.png", **params).written) == again


def test_going_back_to_earlier_parameters_does_not_keep_the_later_results():
    run(), run(strength=0.5), run()
    assert_right("a.png")


def test_styles_and_masks_in_memory_are_told_apart(painting):
    mask = np.eye(40, dtype=np.uint8) * 255
    run(style=painting, mask=mask)
    assert len(run(style=painting.copy(), mask=mask.copy()).kept) == 3
    assert len(run(style=painting, mask=mask[::-1]).written) == 3


def test_results_inside_the_input_are_never_read_again():
    for output in ("photos/out", "photos/out", "photos/second"):
        run(output)
        assert pictures(output) == NAMES


def test_one_format_for_all():
    run(format="png")
    assert pictures("out") == ["a.jpg.png", "a.png", "trip/b.png"]
    assert_right("a.png")


@settings(derandomize=True)
@given(
    st.lists(st.from_regex(r"[aA](\.(png|jpg|PNG)){1,3}", fullmatch=True).map(Path), unique=True),
    st.sampled_from([None, "png", "jpg"]),
)
def test_no_two_results_share_a_name(names, format):
    results = result_names(names, format)
    assert len({str(result).lower() for result in results}) == len(names)
    assert all(result.suffix == f".{format}" for result in results if format)


def test_an_animated_gif_stays_animated(photo):
    photo.save("photos/c.gif", save_all=True, append_images=[photo.rotate(20), photo.rotate(40)], duration=50)
    run()
    assert Image.open("out/c.gif").n_frames == 3


@pytest.mark.parametrize("output", ["photos", "photos/new/..", "link", "photos/trip", "out.png", "photos/notes.txt"])
def test_an_output_that_would_destroy_or_cannot_be_made_is_refused(output):
    Path("link").symlink_to("photos")
    with pytest.raises(ParameterError):
        run(output)
    assert not list(Path().rglob(ledger.NAME))


def test_no_result_replaces_the_style():
    Path("out").mkdir()
    before = Path("style.png").rename("out/a.png").read_bytes()
    assert list(run(style="out/a.png").failed) == [Path("photos/a.png")]
    assert Path("out/a.png").read_bytes() == before


def test_an_empty_folder_is_an_error():
    Path("empty").mkdir()
    with pytest.raises(PictureError, match="no pictures"):
        stylize_folder("empty", "style.png", "out")


HEAD = """
import sys, ray
context = ray.init("local", num_cpus=2, num_gpus=0, include_dashboard=False, object_store_memory=2**27)
print(context.address_info["address"], flush=True)
sys.stdin.read()
"""


@pytest.fixture
def cluster(tmp_path):
    """The address of a cluster that keeps to loopback, and the environment in which to join it."""
    pytest.importorskip("ray")
    # Without this file Ray asks the cloud providers' metadata services where it runs, even with statistics off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    environment = os.environ | {
        "HOME": str(tmp_path),
        "PYTHONPATH": str(Path(__file__).parents[1]),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this makes 127.0.0.1 the node's address
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HEAD], env=environment, cwd="photos", **pipes) as head:
        yield head.stdout.readline().strip(), environment


def test_the_same_command_on_ray(cluster):
    address, environment = cluster
    assert address.startswith("127.0.0.1:")
    Path("photos/0.jpg").write_text("damaged")
    command = f"apply photos style.png -o out --method reinhard --mask mask.png --ray {address}".split()
    done = subprocess.run([sys.executable, "-m", "stylehub", *command], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "3 written, 0 already done, 1 failed.\n"), done.stderr
    assert "photos/0.jpg" in done.stderr
    assert_right("trip/b.png", mask="mask.png")
    assert len(run(mask="mask.png").kept) == 3
