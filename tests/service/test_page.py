import re

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.encoding import encode
from benchmarks.servers import serving
from digitstream.samples import SAMPLES
from tests.support import PHONE, PIN, joined, program

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    (voice := tmp_path_factory.mktemp("page") / "voice.wav").write_bytes(
        encode(joined(1.5, "pin", 4), rate=48_000)
    )
    flags = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={voice}",
        "--deny-permission-prompts",
        "--host-resolver-rules=MAP insecure.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=flags)


@pytest.fixture
def visit(browser):
    problems = []

    def open_page(address, permissions=("microphone",), **options):
        page = browser.new_page(permissions=permissions, **options)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: address in request.url or problems.append(request.url))
        page.goto(f"http://{address}/")
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert problems == []


def latest(page):
    return page.locator("#finals li").first


def test_speaking_by_keyboard_alone(server, visit):
    page = visit(server.address)
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#digits .tentative").first).to_be_attached()
    expect(latest(page).locator("strong")).to_have_text(PIN)
    expect(latest(page)).to_contain_text(
        re.compile(r"four\d+%.*RTF 0\.\d+ · wait [\d.]+ ms · idle [\d.]+%")
    )
    expect(page.locator("#figures")).to_contain_text("Open streams1")
    page.keyboard.press("Enter")
    expect(page.locator("#talk")).to_have_text("Start listening")


def test_the_sample_and_the_grammars_at_a_phones_width(server, visit):
    page = visit(server.address, viewport={"width": 360, "height": 740})
    for choice, answer in (
        ("Any digits", PHONE),
        ("Yes or no", "yes"),
        ("Card number", "No match"),
    ):
        page.get_by_text(choice).click()
        page.get_by_text("Play a sample").click()
        expect(latest(page).locator("strong")).to_have_text(answer)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_files_own_grammars_and_markup_as_text(server, visit):
    page, markup = visit(server.address), "<img src=x onerror=alert(1)>"
    page.get_by_text("Own text").click()
    page.fill("#own", "please hold the line\ngoodbye")
    page.set_input_files(
        "#file", {"name": markup, "mimeType": "", "buffer": (SAMPLES / "other.wav").read_bytes()}
    )
    expect(latest(page)).to_contain_text(re.compile(f"please hold the line.*{re.escape(markup)}"))
    page.fill("#own", "public <a> = <img>;")
    page.set_input_files("#file", SAMPLES / "pin.wav")
    expect(page.get_by_role("alert")).to_contain_text("<img> is not defined")
    assert page.locator("main img").count() == 0


def test_a_denied_microphone_and_an_insecure_origin_are_explained(server, visit):
    for address, text in (
        (server.address, "blocked"),
        (server.address.replace("127.0.0.1", "insecure.test"), "https"),
    ):
        page = visit(address, permissions=())
        page.click("#talk")
        expect(page.get_by_role("alert")).to_contain_text(text)


def test_a_key_is_asked_for_and_a_lost_connection_is_explained(visit):
    with serving("--api-key", "k", "--max-lag", "5") as server:
        page = visit(server.address)
        page.click("#talk")
        expect(page.get_by_role("alert")).to_contain_text("API key")
        page.fill("#key", "k")
        page.keyboard.press("Enter")
        page.click("#talk")
        expect(page.locator("#talk")).to_have_text("Stop")
        server.process.kill()
        expect(page.get_by_role("alert")).to_contain_text("connection to the server was lost")
        expect(page.locator("#talk")).to_have_text("Start listening")
