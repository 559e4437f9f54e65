"""Install Vidence as a newcomer would, away from the checkout, and use it with nothing else on PATH.

    python scripts/check_install.py [WHAT]

WHAT is anything that pip can install, such as git+file:///path/to/clone. By default a wheel is built.
The Python that runs this script is the one that is checked.
"""

import json
import os
import subprocess
import sys
import tempfile
import urllib.request
import venv
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "check", "version": "1"}}


def install(folder: Path, what: str | None) -> Path:
    """Returns the folder of the new environment's programs."""
    venv.create(folder / "venv", with_pip=True)
    programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    pip = [programs / "python", "-m", "pip", "--quiet", "--disable-pip-version-check"]
    if what is None:
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT], check=True)
    subprocess.run([*pip, "install", "--no-compile", what or next(folder.glob("*.whl"))], check=True)
    return programs


def check(folder: Path, programs: Path) -> None:
    (folder / "config.toml").touch()
    own = {"PATH": str(programs), "VIDENCE_HOME": str(folder / "home"), "VIDENCE_CONFIG": str(folder / "config.toml")}
    away = {"cwd": folder, "env": os.environ | own | {"PYTHONPATH": ""}, "encoding": "utf-8"}

    def start(*words: str) -> subprocess.Popen:
        return subprocess.Popen([programs / "vidence", *words], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **away)

    def run(*words: str) -> str:
        return subprocess.run([programs / "vidence", *words], check=True, stdout=subprocess.PIPE, **away).stdout

    assert "钱塘江大潮" in run("demo") and list(folder.glob("frame-*.jpg"))
    run("doctor")
    run("export", "report", "moon", "--method", "keyword", "-o", "report.html")
    with start("serve") as server:

        def ask(method: str, params: dict) -> dict:
            print(
                json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}),
                file=server.stdin,
                flush=True,
            )
            return json.loads(server.stdout.readline())["result"]

        ask("initialize", HELLO)
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin)
        arguments = {"video": "Why the Sea Rises and Falls", "question": "Where is the bore?"}
        text, *images = ask("tools/call", {"name": "analyze_video", "arguments": arguments})["content"]
        assert json.loads(text["text"])["status"] == "complete" and images
    with start("ui", "--no-browser") as page:
        try:
            address = next(word for word in page.stdout.readline().split() if word.startswith("http"))
            assert (
                b"import"
                in urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{address}main.js").read()
            )
        finally:
            page.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        check(Path(name), install(Path(name), next(iter(sys.argv[1:]), None)))
    print(f"Vidence installs and works on Python {sys.version.split()[0]}.")
