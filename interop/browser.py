"""The viewer in the system's Chromium."""

import shutil
import subprocess

from playwright.sync_api import Page, expect, sync_playwright

expect.set_options(timeout=30_000)
QUIET = "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"


def open_viewer(lab, **options) -> tuple[Page, str]:
    """A page at the viewer's address. Leaving the lab fails if it met an error or fetched from elsewhere."""
    url = lab.start(lab.binary, "ui", stdout=subprocess.PIPE, text=True).stdout.readline().strip()
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on the PATH; interop/install installs it"
    browser = lab.enter_context(sync_playwright()).chromium.launch(executable_path=chromium, args=QUIET.split())
    page, faults = browser.new_page(**options), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
    page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))

    def check() -> None:
        assert not faults

    lab.callback(check)
    page.goto(url)
    return page, url
