import os
import re
import shutil
import signal
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

BROWSER_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
TIMEOUT_MILLISECONDS = 60_000
PHONE_VIEWPORT = {"width": 360, "height": 740}
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"

expect.set_options(timeout=TIMEOUT_MILLISECONDS)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)


@pytest.fixture
def page(browser):
    """Fails on a script error, or on a request to another host."""
    page, errors, urls = browser.new_page(), [], []
    page.set_default_timeout(TIMEOUT_MILLISECONDS)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: urls.append(request.url))
    yield page
    page.close()
    assert not errors
    assert all(url.startswith(("http://127.0.0.1:", "blob:")) for url in urls)


@contextmanager
def run_server(oqa):
    with oqa.start("serve", "--port", 0) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.communicate(timeout=30)[1]


def ask_question(page, question):
    page.get_by_role("combobox").fill(question)
    page.keyboard.press("Enter")
    page.locator("main[aria-busy=false]").wait_for()


def press_with_keyboard(page, locator):
    """Fails unless Tab reaches the element."""
    locator.wait_for()
    for _ in range(60):
        if locator.evaluate("element => element === document.activeElement"):
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    return pytest.fail(f"Tab does not reach {locator}")


def drop_file(page, name, text):
    script = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    }"""
    page.evaluate(script, [name, text])
    page.get_by_text(f"{name}: Loaded").wait_for()


def assert_fits_viewport(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_starter_kb_load_history_and_reload(oqa, page, input_directory):
    staff_text = (input_directory / "staff.csv").read_text()
    with run_server(oqa) as url:
        page.goto(url)
        expect(page.locator("#starter")).to_be_visible()
        page.locator(".examples a").first.click()
        expect(page.locator(".answer").first).to_be_visible()
        assert page.get_by_role("button", name="Wrong").count() == 0

        (oqa.folder / "labels.tsv").write_text(f"arg1\trel\targ2\nBanner\tlabel\t{MARKUP}\n")
        oqa("load", "labels.tsv")
        ask_question(page, "What is the label of Banner?")
        expect(page.locator(".answer")).to_have_text(MARKUP)
        expect(page.locator("#starter")).to_be_hidden()
        assert page.locator("main img, main b").count() == 0

        drop_file(page, "staff.csv", staff_text)
        expect(page.locator("main")).to_contain_text("47000 to 97000")
        ask_question(page, question := "Who works in Research?")
        page.locator(".answer", has_text="Paula").click()
        page.locator("#evidence").get_by_role("link", name="Paula Achterberg").first.click()
        expect(page.locator("dialog")).to_contain_text("Paula Achterberg office Porto")
        page.reload()
        expect(page.locator("dialog")).to_contain_text("staff.csv, line 6")
        page.go_back()
        expect(page.locator("dialog")).to_be_hidden()
        expect(page.locator(".answer[aria-pressed=true]")).to_have_text("Paula Achterberg")
        assert page.title() == f"{question} · OQA"

        header, *lines = staff_text.replace("Porto", "Braga").splitlines()
        reloaded = "\n".join([header, *reversed(lines)])
        page.request.post(f"{url}api/files?name=staff.csv", data=reloaded.encode())
        page.locator("#evidence").get_by_role("link", name="Paula Achterberg").first.click()
        expect(page.locator("dialog")).to_contain_text("Paula Achterberg office Braga")
        page.keyboard.press("Escape")
        expect(page).not_to_have_url(re.compile("name="))

    for name in ("Right", "Right", "All evidence", "Download CSV", "Wrong"):
        page.get_by_role("button", name=name).click()
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        expect(page.get_by_role("alert")).to_have_text(re.compile("server does not answer"))


def test_check_and_correct_by_keyboard_at_phone_width(oqa, kb, page):
    page.set_viewport_size(PHONE_VIEWPORT)
    with run_server(oqa) as url:
        page.goto(url)
        expect(page.locator("main")).to_contain_text("1 row skipped")
        assert_fits_viewport(page)
        page.get_by_label("Term", exact=True).fill("revenue")
        page.get_by_label("Definition").fill("price * quantity")
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text("revenue (measure)")

        ask_question(page, "What is the total revenue by region?")
        expect(page.locator("main h2").first).to_contain_text("price times quantity")
        page.wait_for_function("() => window.Chart?.getChart(document.querySelector('canvas'))")
        chart = page.evaluate("Chart.getChart(document.querySelector('canvas')).data.datasets[0].data")
        assert (
            chart
            == kb.sql("SELECT sum(price * quantity)::INT FROM orders GROUP BY region ORDER BY region")[:, 0].to_list()
        )
        press_with_keyboard(page, page.locator(".sort").last)
        assert page.locator("tbody td:first-child").all_inner_texts() == ["South", "North"]
        with page.expect_download() as download:
            press_with_keyboard(page, page.get_by_role("button", name="Download CSV"))
        assert download.value.path().read_text("utf-8-sig").splitlines()[1] == f"North,{chart[0]}"
        press_with_keyboard(page, page.get_by_role("button", name="All evidence"))
        for label in ("1 to 20", "21 to 40"):
            page.get_by_text(label, exact=True).wait_for()
            page.keyboard.press("Enter")
        expect(page.locator(".evidence-row").last).to_contain_text("orders.csv, line 46")
        assert_fits_viewport(page)

        page.get_by_role("combobox").fill("")
        page.keyboard.type("What is the office of grace k")
        page.get_by_role("option", name="Grace Kim").wait_for()
        for key in ("ArrowDown", "Enter", "Enter"):
            page.keyboard.press(key)
        expect(page.locator(".answer")).to_have_text(["Tallinn"])
        page.get_by_role("button", name="Wrong").dblclick()
        press_with_keyboard(page, page.get_by_role("button", name="Save"))
        expect(page.get_by_role("alert")).to_contain_text("blank")
        page.get_by_label("The right answer").fill("Karim Dufresne\nPaula Achterberg")
        page.get_by_role("button", name="Save").dblclick()
        expect(page.locator(".answer")).to_have_count(2)
        assert len((oqa.folder / "oqa.feedback.jsonl").read_text().splitlines()) == 2
        assert len(kb.corrections.list()) == 1
        press_with_keyboard(page, page.get_by_role("button", name="Undo correction"))
        expect(page.locator(".answer")).to_have_text(["Tallinn"])

        # Every reading is below this threshold, so the best is offered whatever the model's weights.
        page.route("**/api/ask?*", lambda route: route.continue_(url=f"{route.request.url}&min_confidence=1"))
        ask_question(page, "What is the salary of Grace Kim?")
        page.keyboard.press("Alt+1")
        expect(page.locator(".answer")).to_have_text(["97000"])
        ask_question(page, "Who works in Talin?")
        assert_fits_viewport(page)
        page.get_by_role("link", name="Tallinn", exact=True).click()
        expect(page.locator("dialog")).to_contain_text("Tallinn country Estonia")
