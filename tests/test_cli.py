"""The command line: the same results as the call, errors as one sentence, and no input ever lost."""

import os
import signal
import subprocess
import sys
import time
import types
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from clipmaking import pan, read_clip, write_clip
from PIL import Image
from pydantic import Field

from stylehub import methods, stylize
from stylehub.cli import Parser, build_parser, flags, main
from stylehub.core.params import Common, Options

ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, photo, painting):
    monkeypatch.chdir(tmp_path)
    photo.save("me.png")
    photo.convert("L").save("mask.png")
    painting.save("art.png")
    painting.rotate(180).convert("L").save("other.png")


def stylehub(command):
    try:
        return main(command.split())
    except SystemExit as stop:
        return stop.code


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    ("command", "style", "params"),
    [
        ("art.png", "art.png", {}),
        ("udnie --work-size 96", "udnie", {"work_size": 96}),
        (
            "art.png -m histogram --strength 0.5 --size 50",
            "art.png",
            {"method": "histogram", "strength": 0.5, "size": 50},
        ),
        ("art.png -m reinhard --mask mask.png", "art.png", {"method": "reinhard", "mask": "mask.png"}),
        (
            "art.png other.png -m reinhard --weights 1 3",
            ["art.png", "other.png"],
            {"method": "reinhard", "weights": [1, 3]},
        ),
        (
            "art.png other.png -m reinhard --mask mask.png --mask other.png",
            ["art.png", "other.png"],
            {"method": "reinhard", "mask": ["mask.png", "other.png"]},
        ),
        (
            "art.png --levels 1,2 --preserve-color luminance",
            "art.png",
            {"levels": [1, 2], "preserve_color": "luminance"},
        ),
    ],
)
def test_flags_give_what_parameters_give(command, style, params, capsys):
    assert stylehub(f"apply me.png {command} -o new/out.png") == 0
    assert np.array_equal(Image.open("new/out.png"), stylize("me.png", style, **params))
    assert capsys.readouterr() == ("", "")


def test_every_kind_of_parameter_becomes_a_flag():
    class Knobs(Options):
        steps: int = Field(3, ge=1, le=9, description="100% of them")
        tidy: bool = True
        mode: Literal[False, "Fast", 16] = "Fast"
        layers: tuple[Literal[1, 2], ...] = (1,)
        rates: tuple[float, ...] = ()
        name: str | None = None

    parser = Parser()
    flags.add_flags(parser, Knobs)
    assert flags.given(parser.parse_args([]), Knobs) == {}
    typed = "--steps 4 --no-tidy --mode false --layers 2,1 --rates 0.5 2 --name 7"
    args = parser.parse_args(typed.split())
    expected = Knobs(steps=4, tidy=False, mode=False, layers=(2, 1), rates=(0.5, 2), name="7")
    assert Knobs.parse(flags.given(args, Knobs)) == expected
    assert "100% of them (1 to 9; default 3)" in parser.format_help()


def test_every_default_can_be_typed():
    parser = build_parser()
    for options in (Common, *(method.options for method in methods.available().values())):
        words = ["apply", "a", "b", "-o", "c"]
        for spec in options.specs():
            flag = spec.name.replace("_", "-")
            if spec.default in (None, ()):
                continue
            if spec.kind == "bool":
                words.append(f"--{flag}" if spec.default else f"--no-{flag}")
            else:
                words += [f"--{flag}", *map(str, spec.default if spec.kind == "list" else [spec.default])]
        assert options.parse(flags.given(parser.parse_args(words), options)).model_dump() == options().model_dump()


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("", "required"),
        ("paint", "invalid choice"),
        ("apply me.png art.png", "-o"),
        ("apply me.png art.png -o out.png --strenght 1", "Did you mean '--strength'"),
        ("apply me.png art.png -o out.png --strength 2", "strength=2.0"),
        ("apply me.png art.png -o out.png --size big", "size='big'"),
        ("apply me.png art.png -o out.png -m gatis", "Did you mean 'gatys'"),
        ("apply me.png art.png -o out.png -m reinhard --kappa 1", "no parameter 'kappa'"),
        ("apply me.png art.png -o out.png --steadiness 0", "a video"),
        ("apply me.png art.png -o out.png --format png", "a folder"),
        ("apply missing.png art.png -o out.png", "does not exist"),
        ("apply missing.mp4 art.png -o out.mp4", "does not exist"),
        ("apply missing/ art.png -o out/", "'missing/' does not exist"),
        ("train johnson --style art.png --data . --steps 1 --output me.png/model", "me.png is not a folder"),
        ("apply me.png monnet -o out.png", "Did you mean 'monet'"),
        ("apply me.png art.png -o out.mp4", "picture format"),
        (f"apply {'x' * 300}.png art.png -o out.png", "too long"),
        ("serve --port 99999", "1 to 65535"),
    ],
)
def test_an_error_is_one_line_and_changes_nothing(command, says, capsys):
    before = snapshot()
    assert stylehub(command) in (1, 2)
    out, err = capsys.readouterr()
    assert (out, err.count("\n"), err[:10]) == ("", 1, "stylehub: ")
    assert says in err
    assert snapshot() == before


@pytest.mark.parametrize(
    "output",
    [
        *("me.png", "art.png", "mask.png", "other.png", "new/../me.png", "soft.png", "hard.png", "here/me.png", "."),
        *("out.txt", "out", "me.png/out.png", f"{'x' * 300}.png"),
    ],
    ids=lambda name: name[:20],
)
def test_a_bad_output_is_refused_before_the_work(output, monkeypatch):
    Path("soft.png").symlink_to("me.png")
    Path("hard.png").hardlink_to("art.png")
    Path("here").symlink_to(".")
    unused = replace(methods.get("analogies"), prepare=lambda setup: pytest.fail("the work began"))
    monkeypatch.setitem(methods.available(), "analogies", unused)
    before = snapshot()
    assert stylehub(f"apply me.png art.png -m analogies --source other.png --mask mask.png -o {output}") == 1
    assert snapshot() == before


@pytest.mark.parametrize("name", ["moving.webp", "moving.png", "moving.gif"])
def test_frames_are_not_dropped_without_a_word(name, photo, capsys):
    photo.save(name, save_all=True, append_images=[photo.rotate(20)], duration=50)
    assert stylehub(f"apply {name} art.png -m reinhard -o new/ -q") == 0
    assert Image.open(f"new/{name}").n_frames == 2
    assert stylehub(f"apply {name} art.png -m reinhard -o still.jpg") == 0
    assert "first frame only" in capsys.readouterr().err
    assert stylehub("apply me.png art.png -m reinhard -o new/") == 0
    assert not capsys.readouterr().err


def test_an_animated_png_becomes_a_video(photo):
    photo.save("moving.png", save_all=True, append_images=[photo.rotate(20)], duration=50)
    assert stylehub("apply moving.png art.png -m reinhard -o out.gif") == 0
    assert Image.open("out.gif").n_frames == 2


def test_a_folder_as_the_output_of_one_picture():
    assert stylehub("apply me.png art.png -m reinhard -o new/") == 0
    assert Image.open("new/me.png").size == (160, 128)


def test_videos_and_animations(photo, capsys):
    write_clip(Path("in.MOV"), pan(3))
    photo.save("in.gif", save_all=True, append_images=[photo.rotate(20), photo.rotate(40)], duration=50)
    for content, output in [("in.MOV", "a.mp4"), ("in.MOV", "a.gif"), ("in.gif", "b.gif"), ("in.gif", "b.webm")]:
        assert stylehub(f"apply {content} art.png -m reinhard --steadiness 0.5 -o {output}") == 0
        assert len(read_clip(output)[0]) == 3
    assert "3/3" in capsys.readouterr().err
    assert stylehub("apply in.gif art.png -m reinhard -o still.png") == 0
    assert "first frame only" in capsys.readouterr().err


def test_serve_hands_its_flags_to_the_app(monkeypatch):
    calls = []
    monkeypatch.setitem(sys.modules, "stylehub.ui", types.SimpleNamespace(serve=lambda **given: calls.append(given)))
    assert stylehub("serve --port 7999 --models monet udnie") == 0
    assert calls == [{"host": None, "port": 7999, "share": False, "models": ["monet", "udnie"]}]


@pytest.mark.parametrize("command", ["--help", "apply --help", "apply me.png art.png -m reinhard -o out.png"])
def test_help_and_colour_methods_load_nothing_heavy(command):
    words = [sys.executable, "-X", "importtime", "-m", "stylehub", *command.split()]
    done = subprocess.run(words, env=ENVIRONMENT, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "stylehub.cli" in loaded
    assert not loaded & {"torch", "gradio", "av", "ray", "numba", "huggingface_hub"}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_is_clean_and_leaves_no_file(stop):
    write_clip(Path("in.mp4"), pan(2) * 500)
    before = snapshot()
    command = "apply in.mp4 art.png -m reinhard --size 900 -o out.mp4"
    words = [sys.executable, "-m", "stylehub", *command.split()]
    # A shell starts a background job deaf to Ctrl-C, and its children inherit that.
    listen = lambda: signal.signal(stop, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(words, env=ENVIRONMENT, stderr=subprocess.PIPE, preexec_fn=listen) as process:
        process.stderr.read(5)  # the progress bar has appeared
        time.sleep(0.3)  # and is past its constructor
        process.send_signal(stop)
        said = process.stderr.read().decode()
    assert process.returncode == 130
    assert said.endswith("stylehub: Interrupted.\n")
    assert "Traceback" not in said
    assert snapshot() == before


def test_a_slow_method_shows_progress_unless_quiet(capsys):
    assert stylehub("apply me.png art.png -m analogies --work-size 48 -o out.png") == 0
    assert "100%" in capsys.readouterr().err
    assert stylehub("apply me.png art.png -m analogies --work-size 48 -o out.png -q") == 0
    assert capsys.readouterr() == ("", "")


def test_a_result_too_wide_for_its_format_is_refused_before_the_work(monkeypatch, capsys):
    unused = replace(methods.get("wct"), prepare=lambda setup: pytest.fail("the work began"))
    monkeypatch.setitem(methods.available(), "wct", unused)
    Image.new("RGB", (17_000, 4)).save("wide.png")
    assert stylehub("apply wide.png art.png -o out.webp") == 1
    assert "16383 pixels a side" in capsys.readouterr().err


def test_a_read_only_file_is_never_replaced_and_a_private_one_stays_private():
    Path("out.png").write_bytes(b"mine")
    Path("out.png").chmod(0o444)
    assert stylehub("apply me.png art.png -m reinhard -o out.png --overwrite") == 1
    assert Path("out.png").read_bytes() == b"mine"
    Path("out.png").chmod(0o600)
    assert stylehub("apply me.png art.png -m reinhard -o out.png") == 0
    assert Path("out.png").stat().st_mode & 0o777 == 0o600
