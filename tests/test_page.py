"""The page, in real Chromium."""

import re
import shutil
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx2
import pytest
from conftest import COMMAND, DEMO, environment, write_srt
from loopback import Answer
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
YT = "abcDEF12345"
expect.set_options(timeout=60_000)


@contextmanager
def ui(library):
    with subprocess.Popen(
        [COMMAND, "ui", "--no-browser"], env=environment(library), stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


@pytest.fixture
def visit():
    """Opens a page. Afterwards it must have logged no error, and asked no other site for anything."""
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    faults = []
    with sync_playwright() as playwright:
        # No name resolves, so the browser can reach nothing but loopback.
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)

        def open_page(address, watched=True, **options):
            page = browser.new_page(**options)
            if watched:
                page.on("pageerror", faults.append)
                page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
                page.on(
                    "request",
                    lambda request: (
                        request.url.startswith(address)
                        or not request.url.startswith("http")
                        or faults.append(request.url)
                    ),
                )
            page.goto(address)
            return page

        yield open_page
        browser.close()
    assert faults == []


def playing_at(page):
    page.wait_for_selector("video")
    expect(page.locator("video")).to_have_js_property("paused", False)
    return page.locator("video").evaluate("video => video.currentTime")


def test_typing_finds_a_moment_and_the_keyboard_plays_it(demo, visit):
    with ui(demo) as address:
        page = visit(address)
        page.keyboard.type("batht")
        first = page.locator(".moment").first
        expect(first.locator("mark")).to_have_text("bathtub")
        expect(first.locator(".kind")).to_have_text(["said", "shown"])
        expect(first.locator(".time")).to_have_text("00:34")
        expect(first.locator("img")).to_have_js_property("naturalWidth", 480)
        expect(page.locator(".results")).to_have_attribute("aria-busy", "false")
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        assert 34 <= playing_at(page) < 41
        expect(page.locator(".row.hits i").first).to_be_visible()
        expect(page.locator(".lines [aria-current]").first).to_contain_text("China")  # the transcript follows
        expect(page.locator(".strip [aria-current]")).to_contain_text("钱塘江大潮")

        page.locator(".strip button").nth(1).click()
        assert 8 < playing_at(page) < 19
        page.get_by_role("slider").press("End")
        expect(page.locator(".lines [aria-current]").first).to_contain_text("listening")
        page.get_by_role("button", name="Outline").click()
        page.locator(".lines:visible button").first.click()
        assert playing_at(page) < 8
        page.go_back()
        expect(page.locator("#query")).to_have_value("batht")
        page.keyboard.press("/")
        page.keyboard.type("zzzqqq")
        expect(page.locator(".verdict")).not_to_contain_text("Good")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_in_chinese_on_a_narrow_screen(demo, visit, scheme):
    def overflows():
        return page.evaluate("document.documentElement.scrollWidth > innerWidth")

    with ui(demo) as address:
        page = visit(address, viewport={"width": 360, "height": 720}, locale="zh-CN", color_scheme=scheme)
        expect(page.locator("h1")).to_contain_text("视频库")
        expect(page.locator("body")).to_have_css(
            "background-color", "rgb(19, 22, 23)" if scheme == "dark" else "rgb(247, 247, 244)"
        )
        typing = page.context.new_cdp_session(page)
        typing.send("Input.imeSetComposition", {"text": "qiantang", "selectionStart": 8, "selectionEnd": 8})
        assert ("qiantang" in page.url, overflows()) == (False, False)
        typing.send("Input.insertText", {"text": "錢塘江"})
        expect(page.locator("mark").first).to_have_text("钱塘江")
        expect(page.locator(".kind").first).to_have_text("画面")
        assert not overflows()
        page.locator(".moment").first.click()
        assert (40 < playing_at(page) < 52, overflows()) == (True, False)


def test_adding_watching_a_job_and_removing(sites, library, lecture, visit, tmp_path):
    title = "<img src=x onerror=alert(1)> 潮汐"
    sites.youtube[YT] = lecture(title=title, uploaded={"en": [(34, 40, "A bathtub <script>alert(1)</script>")]})
    (tmp_path / "empty.mp4").touch()
    with ui(library) as address:
        page = visit(address)
        expect(page.locator(".videos")).to_contain_text("Nothing here yet")
        for source in (
            f"https://youtu.be/{YT}",
            f'"{write_srt(tmp_path / "notes.srt", "hello")}"',
            str(tmp_path / "empty.mp4"),
        ):
            page.locator(".adding input").fill(source)
            page.keyboard.press("Enter")
            expect(page.locator(".adding input")).to_have_value("")
        expect(page.locator(".jobs .status")).to_have_text(["failed", "done", "done"])
        expect(page.locator(".jobs .problem").first).to_contain_text("is empty")
        expect(page.locator(".videos .title")).to_have_text([title, "notes"])
        expect(page.locator(".videos p").first).to_contain_text("kB")

        page.locator("#query").fill("bathtub")
        expect(page.locator(".moment")).to_have_attribute("href", f"https://www.youtube.com/watch?v={YT}&t=34")
        expect(page.locator(".moment .words").first).to_contain_text("<script>alert(1)</script>")
        page.locator(".source").click()
        expect(page.locator(".player a")).to_have_attribute("href", f"https://www.youtube.com/watch?v={YT}&t=34")
        expect(page.locator(".player img")).to_have_js_property("naturalWidth", 1280)

        page.locator(".brand").click()
        page.get_by_role("button", name="Remove: notes").click()
        page.keyboard.press("Escape")
        assert library.list_cache().total_videos == 2
        page.get_by_role("button", name="Remove: notes").click()
        page.locator("dialog .danger").click()
        expect(page.locator(".videos .title")).to_have_text([title])
        assert (tmp_path / "notes.srt").exists()


def test_another_site_cannot_drive_it_even_with_its_address(sites, demo, visit):
    video = demo.list_cache().videos[0].video
    sites.files["/evil"] = Answer("<p>Another site</p>")
    with ui(demo) as address:
        attack = """async ([address, video]) => {
            const body = JSON.stringify({video}), tried = (request) => request.then((answer) => answer.status, () => "refused");
            const picture = Object.assign(new Image(), {src: `${address}still?video=${video}&seconds=5`});
            return [
                await tried(fetch(`${address}api/clear`, {method: "POST", body, headers: {"Content-Type": "application/json"}})),
                await tried(fetch(`${address}api/clear`, {method: "POST", body, mode: "no-cors"})),
                await picture.decode().then(() => "shown", () => "refused"),
            ];
        }"""
        assert set(visit(f"{sites.url}/evil", watched=False).evaluate(attack, [address, video])) <= {"refused", 0}
    assert demo.list_cache().total_videos == 1


def test_every_request_needs_this_launchs_token_and_a_loopback_name(demo):
    with ui(demo) as earlier, ui(demo) as address, httpx2.Client(trust_env=False) as http:
        root, video = address.removesuffix(urlsplit(address).path), demo.list_cache().videos[0].video
        refused = [
            http.get(root),
            http.post(f"{root}{urlsplit(earlier).path}api/list", json={}),
            http.get(address, headers={"Host": "evil.example"}),
        ]
        assert {answer.status_code for answer in refused} == {403}
        assert (
            http.get(f"{address}media", params={"video": video}, headers={"Range": "bytes=4-7"}).content
            == DEMO.read_bytes()[4:8]
        )
        for path, body in (("api/clear", {"everything": True}), ("api/ingest", {}), ("api/search", {"query": 5})):
            assert http.post(address + path, json=body).json()["error"]["code"] == "invalid_argument"
        assert http.get(f"{address}media", params={"video": __file__}).status_code == 400
