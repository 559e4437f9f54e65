import json
import subprocess
import sys

from conftest import DEMO, run, write_srt


def test_the_demo_runs_the_main_job(demo, tmp_path):
    done = run(demo, "demo", cwd=tmp_path)
    assert done.returncode == 0
    assert "tides are stronger" in done.stdout
    assert "shown  钱塘江大潮" in done.stdout
    (image,) = tmp_path.glob("*.jpg")
    assert str(image) in done.stdout


def test_every_reading_command_prints_for_people(demo, tmp_path):
    frame = json.loads(run(demo, "frames", DEMO, "0:25", "--out", tmp_path, "--json").stdout)["frames"][0]["id"]
    for words, expected in [
        (["transcript", DEMO], "[00:00-"),
        (["context", DEMO], "largest gap between frames"),
        (["evidence", "--id", frame], "[00:25-00:26]"),
        (["frames", DEMO, 25, "--crop", "0,0,1,0.3", "--read-text", "--out", tmp_path], "Spring and Neap"),
        (["similar-frames", "--frame", frame], "likeness 1.00"),
        (["verify-quote", "the tide is a surprise"], 'evidence has "not"'),
        (["search", "tide", "--every", "--limit", 1], "--cursor 1"),
        (["cache", "list"], "1 video in"),
        (["cache", "verify"], "no damage"),
    ]:
        done = run(demo, *words)
        assert (done.returncode, expected in done.stdout) == (0, True), words


def test_output_is_utf8_on_a_legacy_console_and_escape_codes_stay_out(library, tmp_path):
    path = write_srt(tmp_path / "潮汐 🌊.srt", "safe \x9b2J \u202etext")
    legacy = {"PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0"}
    assert "潮汐 🌊" in run(library, "index-transcript", path, "--no-embed", **legacy).stdout
    assert "safe \ufffd2J \ufffdtext" in run(library, "search", "safe", **legacy).stdout


def test_a_failure_exits_non_zero_with_one_json_document(library, tmp_path):
    for words, code in [(["context", "nothing"], "not_found"), (["search", "x", "--limt"], "invalid_argument")]:
        done = run(library, *words, "--json")
        assert (done.returncode > 0, json.loads(done.stdout)["error"]["code"]) == (True, code)
        assert "Traceback" not in done.stderr
    done = run(library, "index-transcript", write_srt(tmp_path / "a.srt", "hi"), "missing.srt", "--no-embed", "--json")
    assert (done.returncode, [len(part) for part in json.loads(done.stdout).values()]) == (1, [1, 1])


def test_clearing_everything_needs_confirmation(library, tmp_path):
    library.index_transcript(write_srt(tmp_path / "a.srt", "hello"))
    assert "--yes" in run(library, "cache", "clear", "--all").stderr
    assert library.list_cache().total_videos == 1
    assert "Cleared 1 video" in run(library, "cache", "clear", "--all", "--yes").stdout


def test_settings_come_from_a_file_under_variables(library, tmp_path):
    config = tmp_path / "config.toml"
    config.write_text(f"home = {json.dumps(str(tmp_path / 'from-file'))}")
    assert "from-file" in run(library, "cache", "list", VIDENCE_CONFIG=str(config), VIDENCE_HOME="").stdout
    assert "from-file" not in run(library, "cache", "list", VIDENCE_CONFIG=str(config)).stdout
    assert "workers" in run(library, "cache", "list", VIDENCE_WORKERS="many").stderr
    assert "Error:" in run(library, "cache", "list", VIDENCE_HOME=str(config)).stderr


def test_a_keyword_search_loads_no_heavy_library(demo):
    program = (
        "import sys, vidence.cli.main, vidence.cli.render; from vidence import Library;"
        "assert Library(sys.argv[1]).search('moon', method='keyword').moments;"
        "print(*{'av', 'cv2', 'ctranslate2', 'onnxruntime', 'mcp', 'tokenizers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, demo.settings.home], text=True).split() == []
