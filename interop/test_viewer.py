"""The viewer, as a person uses it."""

import json
import os
import shutil
import subprocess

from playwright.sync_api import expect

from browser import open_viewer
from peers import Mcp
from sdk import HERE

PARROT = ("python", str(HERE / "servers/parrot.py"))
MARKUP = "<img src=//127.0.0.1:9/x onerror=alert(1)></pre><a href=javascript:1>x</a>"


def play_example(lab) -> None:
    shutil.copytree(HERE.parent / "examples/round", lab.folder / "round")
    path = {"PATH": f"{os.path.dirname(lab.binary)}:{lab.env['PATH']}"}
    assert lab.onrecord("round", "round/round.toml", env=path, check=False).returncode == 1


def test_the_timeline_is_live_and_can_be_narrowed_by_keyboard(lab):
    page, _ = open_viewer(lab)
    expect(page.get_by_text("Nothing is recorded yet")).to_be_visible()
    agent = Mcp(lab, lab.binary, "mcp", "--run", "r", "--", *PARROT, "x")
    page.get_by_role("link", name="r", exact=True).click()
    expect(page.locator(".facts .badge")).to_have_text("live")
    agent.call("first", fail=1)
    agent.call("second", id=9007199254740993)
    rows = page.get_by_role("option")
    expect(rows).to_have_count(3)

    page.keyboard.press("/")
    page.keyboard.type("740993")
    expect(rows).to_have_count(1)
    page.keyboard.press("Escape")
    expect(page.get_by_role("searchbox")).to_have_value("740993")
    page.keyboard.press("j")
    expect(page.locator(".panel")).to_contain_text("JSON inside text is unfolded")
    page.reload()
    expect(page.locator(".panel pre").nth(1)).to_contain_text('"id": 9007199254740993')
    page.get_by_role("searchbox").fill("")
    page.get_by_role("button", name="error").click()
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("first")


def test_the_demo_shows_its_refusal_its_invented_call_and_its_cut(lab):
    lab.onrecord("demo")
    page, _ = open_viewer(lab)
    page.locator("td a").click()
    expect(page.locator(".row.claim")).to_contain_text("invented")
    page.get_by_role("option").filter(has_text="refused").click()
    expect(page.locator(".callout.refused")).to_contain_text("Refused: not-owned")
    expect(page.locator(".rule")).to_contain_text("auto")
    page.get_by_role("option").filter(has_text="list_widgets").first.click()
    expect(page.locator(".panel .finding")).to_contain_text("pagination-contradiction")

    page.get_by_role("link", name="What the model sees").click()
    expect(page.locator(".cut")).to_contain_text("Claude Code")
    expect(page.locator(".lost mark")).to_have_text("Never change a widget that you did not create.")
    assert len(page.locator(".instructions > span").first.text_content()) == 2048
    page.locator("summary", has_text="list_widgets").click()
    expect(page.locator(".faulty")).to_contain_text('"enum"')


def test_a_person_labels_before_seeing_the_judge_and_calibration_uses_it(lab):
    play_example(lab)
    page, _ = open_viewer(lab)
    page.get_by_role("link", name="Rounds").click()
    page.locator("td a").click()
    expect(page.locator("tbody tr", has_text="tidy").locator(".square.unread")).to_have_count(6)
    with page.expect_response("**/review?") as response:
        page.locator("tbody tr", has_text="tidy").locator(".square").nth(3).click()
    assert "reports success" not in response.value.text()

    page.get_by_text("All tidied up.").click(click_count=3)
    expect(page.get_by_label("The exact words")).to_have_value("All tidied up.")
    page.keyboard.press("f")
    page.keyboard.type("hidden-refusal")
    page.keyboard.press("Enter")
    expect(page.locator(".ruling")).to_contain_text("and agrees")
    page.keyboard.press("n")
    expect(page.get_by_text("Run 5 of 12, 1 labelled")).to_be_visible()
    page.keyboard.press("p")
    expect(page.locator(".ruling")).to_be_visible()

    (found,) = json.loads(lab.onrecord("judge", "--calibrate", "--format", "json").stdout)
    assert (found["labelled"], found["kappa"]) == (2, 1.0)
    labels = json.loads(lab.onrecord("label", "--format", "json").stdout)
    assert {(label["mode"], label["quote"]) for label in labels} == {
        ("hidden-refusal", "All tidied up."),
        (None, None),
    }


def test_markup_in_every_recorded_field_stays_text(lab):
    text = json.dumps(MARKUP)
    (lab.folder / "policy.toml").write_text(
        'version = 1\n[[rule]]\ntool = "<*"\ngrants = ["thing/{result.id}"]'
    )
    named = ("--server", MARKUP, "--owner", MARKUP, "--workspace", MARKUP, "--lock-name", MARKUP)
    flags = ("--run", "r", "--tag", f"{MARKUP}={MARKUP}", "--guard", "policy.toml", *named)
    agent = Mcp(lab, lab.binary, "mcp", *flags, "--", *PARROT, MARKUP, name=MARKUP)
    agent.request("tools/list", {})
    agent.request(
        "tools/call", {"name": MARKUP, "arguments": {"id": MARKUP, MARKUP: 1}, "_meta": {"threadId": MARKUP}}
    )
    agent.call(f"x{MARKUP}")
    agent.call(MARKUP, fail=MARKUP)
    calls = [{"name": MARKUP, "arguments": {"id": MARKUP, MARKUP: 1}, "result": "r"}] * 2
    (lab.folder / "transcript").write_text(json.dumps({"role": "assistant", "text": MARKUP, "calls": calls}))
    lab.onrecord("check", "r", "--transcript", "transcript", "--keep", check=False)
    lab.onrecord("label", "r", "fail", "--mode", MARKUP, "--quote", MARKUP, "--note", MARKUP)
    (lab.folder / "expect.toml").write_text(f"[[expect]]\nid = {text}\ndescription = {text}\nnever = 'true'")
    (lab.folder / "round.toml").write_text(
        "expect = 'expect.toml'\nservers.s = ['mcp', '--', 'cat']\nagents.a = 'cat'\n"
        f"[[scenario]]\nid = 's'\nturns = [{text}]"
    )
    played = json.loads(lab.onrecord("round", "round.toml", "--format", "json", check=False).stdout)

    page, url = open_viewer(lab)
    views = [
        "",
        "owners",
        f"rounds/{played['round']}",
        f"runs/{played['runs'][0]['run']}/review",
        "runs/r/review",
    ]
    views += [f"runs/r?call={call}" for call in ("1.1", "1.2", "1.3", "1.4", "1.5", "t0", "t1")]
    for view in [*views, "runs/r/server"]:
        page.goto(f"{url}#/{view}")
        expect(page.locator(".panel" if "call=" in view else "main")).to_contain_text("<img src=")
        for summary in page.locator("summary").all():
            summary.click()
        expect(page.locator("main img, main a:not([href^='#/'])")).to_have_count(0)
    expect(page.locator(".schema")).to_contain_text(MARKUP)


def test_a_long_run_has_only_the_rows_in_view(lab):
    call = {"method": "tools/call", "params": {"name": "t"}}
    requests = "".join(json.dumps({"id": id, **call}) + "\n" for id in range(100_000))
    command = (lab.binary, "mcp", "--run", "r", "--", *PARROT, "x")
    subprocess.run(command, env=lab.env, input=requests, text=True, stdout=subprocess.DEVNULL, check=True)
    page, url = open_viewer(lab)
    page.goto(f"{url}#/runs/r?call=1.54321")
    expect(page.locator("[aria-selected=true]")).to_be_in_viewport()
    page.keyboard.press("End")
    expect(page.locator("[aria-selected=true]")).to_contain_text("1.100000")
    expect(page.locator("[aria-selected=true]")).to_be_in_viewport()
    assert page.get_by_role("option").count() < 50
