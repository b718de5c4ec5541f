"""Folders: every picture once, bad files named, resuming only what is still right, and the same on Ray."""

import contextlib
import itertools
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from stylehub import (
    Cancelled,
    ModelError,
    ParameterError,
    PictureError,
    StyleHubError,
    methods,
    stylize,
    stylize_folder,
)
from stylehub.batch import ledger
from stylehub.batch.sources import result_names
from stylehub.cli import main
from stylehub.hub import catalogue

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
        (lambda: Path("out/a.png").write_bytes(b""), {"overwrite": True}, 1),
        (lambda: os.utime("out/a.png", (0, 0)), {}, 1),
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


def test_a_ray_worker_that_cannot_do_the_work_ends_the_run(cluster):
    address, environment = cluster
    command = f"apply photos style.png -o out --method reinhard --device cuda:99 --ray {address}".split()
    done = subprocess.run([sys.executable, "-m", "stylehub", *command], env=environment, capture_output=True, text=True)
    assert done.returncode == 1 and "cannot do the work: The device 'cuda:99'" in done.stderr


def contents(*folders):
    return {path: path.read_bytes() for folder in folders for path in Path(folder).rglob("*") if path.is_file()}


def test_only_unchanged_results_of_its_own_are_replaced():
    Path("out").mkdir()
    Path("out/a.jpg").write_bytes(b"an original")
    assert "--overwrite" in run().failed[Path("photos/a.jpg")]
    stamp = Path("out/a.png").stat()
    Path("out/a.png").write_bytes(retouched := Path("out/a.png").read_bytes()[::-1])
    os.utime("out/a.png", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    Path("out/trip/b.png").chmod(0o444)
    assert len(run(strength=0.5).failed) == 3
    assert (Path("out/a.jpg").read_bytes(), Path("out/a.png").read_bytes()) == (b"an original", retouched)
    report = run(strength=0.5, overwrite=True)
    assert len(report.written) == 2 and "read-only" in report.failed[Path("photos/trip/b.png")]


def test_an_output_above_the_input_keeps_its_own_pictures():
    Path("photos/b.png").write_bytes(b"an original")
    assert stylize_folder("photos/trip", "style.png", "photos", method="reinhard").failed
    assert Path("photos/b.png").read_bytes() == b"an original"


def test_a_file_that_appears_during_the_run_is_left_alone():
    def intrude(done, total, outcome):
        Path("out/trip").mkdir(parents=True, exist_ok=True)
        if outcome is None:
            Path("out/trip/b.png").write_bytes(b"new")

    assert list(run(progress=intrude).failed) == [Path("photos/trip/b.png")]
    assert Path("out/trip/b.png").read_bytes() == b"new" and not list(Path("out").rglob(".partial*"))


@pytest.mark.parametrize("suffix", ["jpg", "tif", "bmp", "ppm", "png"])
def test_a_full_disk_is_an_error_and_costs_no_good_result(small_disk, photo, suffix):
    Path("one").mkdir()
    photo.save(f"one/a.{suffix}")
    stylize_folder("one", "style.png", "out", method="reinhard")
    before = contents("out")
    for content, output in (("one", "out"), (f"one/a.{suffix}", f"out/a.{suffix}")):
        done = small_disk(6000, "apply", content, "style.png", "-m", "histogram", "-o", output)
        assert done.returncode == 1 and f"out/a.{suffix} cannot be written" in done.stderr
        assert contents("out") == before


def test_every_file_is_processed_or_named(cases, photo, capsys):
    run("photos/old")
    Path("elsewhere").mkdir()
    for name, kind in {
        "elsewhere/c.png": "PNG",
        "photos/scan": "JPEG",
        "photos/d.HIF": "HEIF",
        "photos/old/mine.png": "PNG",
    }.items():
        photo.save(name, kind)
    photo.save("photos/e.mpo", "MPO", save_all=True, append_images=[photo])
    photo.save("photos/pages.tif", save_all=True, append_images=[photo])
    Path("photos/f.jxl").write_bytes(b"\xff\x0a" + bytes(40))
    for link, target in {"linked": "../elsewhere", "loop": ".", "broken.png": "nowhere"}.items():
        Path("photos", link).symlink_to(target)
    for name in ("camera.dng", "animated.webp", "fade.mp4"):
        Path("photos", name).write_bytes((cases / name).read_bytes())
    assert main(["apply", "photos", "style.png", "-o", "out", "-m", "reinhard"]) == 1
    made = [
        "animated.webp",
        "camera.dng.png",
        "d.HIF",
        "e.mpo.png",
        "linked/c.png",
        "old/mine.png",
        "pages.tif",
        "scan.png",
    ]
    assert pictures("out") == sorted(NAMES + made) and Image.open("out/animated.webp").is_animated
    said = capsys.readouterr().err
    assert all(
        part in said for part in ("JPEG XL", "broken.png", "loop", "notes.txt", "fade.mp4", "old/a.jpg", "first page")
    )


def test_a_folder_that_cannot_be_read_is_a_failure(monkeypatch):
    listdir = os.listdir

    def refuse(path):
        if Path(path).name == "trip":
            raise PermissionError(13, "Permission denied")
        return listdir(path)

    monkeypatch.setattr(os, "listdir", refuse)
    assert "Permission denied" in run().failed[Path("photos/trip")]


def test_a_record_of_the_first_release_still_tells_results_from_other_files(first_release):
    first_release("apply", "photos", "style.png", "-m", "reinhard", "-o", "out")
    mirror("out/a.png")
    report = run()
    assert (len(report.written), list(report.failed)) == (2, [Path("photos/a.png")])


def test_results_are_made_again_after_an_upgrade_or_with_other_default_weights(monkeypatch, tmp_path):
    run(method="wct")
    monkeypatch.setattr(ledger, "_program", lambda: "newer")
    assert len(run(method="wct").written) == len(run(method="wct").kept) == 3
    shutil.copytree(Path(__file__).parent / "hub/format_1/wct", tmp_path / "catalogue/wct")
    monkeypatch.setattr(catalogue, "BUNDLED", tmp_path / "catalogue")
    assert len(run(method="wct").written) == 3


PLACES = st.sampled_from(
    [f"{top}/{name}" for top in ("in", "in/out", "out") for name in ("a.png", "a.jpg", "A.png", "a", "s/a.png")]
)
LEDGERS = st.tuples(
    st.sampled_from([f"{top}/{ledger.NAME}" for top in ("in", "out", "in/out")]),
    st.binary(max_size=20) | st.just(b'{"a.png": []}'),
)
CHANGES = st.lists(st.tuples(PLACES, st.sampled_from([b"junk", "picture", "link"])) | LEDGERS, max_size=6)
RUNS = st.tuples(
    CHANGES,
    st.sampled_from([("in", "out"), ("in", "in/out"), ("in/s", "in"), ("out", "in")]),
    st.sampled_from([None, "png"]),
)


@settings(derandomize=True, deadline=None, max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(RUNS, min_size=1, max_size=3))
def test_whatever_lies_in_the_folders_no_file_that_it_did_not_make_changes(tmp_path_factory, runs):
    root, made, colours = tmp_path_factory.mktemp("any"), set(), itertools.count()
    for index, (changes, (content, output), format) in enumerate(runs):
        for name, what in changes:
            (path := root / name).parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            made.discard(path)
            if what == "link":
                path.symlink_to(Path("style.png").resolve())
            elif what == "picture":
                Image.new("RGB", (4, 4), next(colours)).save(path, "BMP")
            else:
                path.write_bytes(what)
        before = contents(root) | {Path("style.png"): Path("style.png").read_bytes()}
        theirs = {path: data for path, data in before.items() if path not in made and path.name != ledger.NAME}
        with contextlib.suppress(StyleHubError):
            params = {"method": "reinhard", "strength": 1 - index / 4, "format": format}
            made.update(stylize_folder(root / content, "style.png", root / output, **params).written)
        assert {path: path.read_bytes() for path in theirs} == theirs


def test_a_ray_client_address_is_explained():
    pytest.importorskip("ray")
    with pytest.raises(ParameterError, match="--ray auto"):
        run(ray="ray://127.0.0.1:1")


def test_a_namesake_from_another_folder_replaces_nothing_but_a_moved_folder_resumes(painting):
    run()
    Path("second").mkdir()
    painting.save("second/a.png")
    assert stylize_folder("second", "style.png", "out", method="reinhard").failed
    assert_right("a.png")
    assert len(stylize_folder(Path("photos").rename("moved"), "style.png", "out", method="histogram").written) == 3
