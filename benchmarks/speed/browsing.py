"""The board and the editor in Chromium, at 1,000 members."""

import shutil

from playwright.sync_api import sync_playwright

from benchmarks.speed import rig
from tests.processes import QUIET_CHROMIUM


def in_chromium(seed, databases):
    with (
        rig.simulator(1000, seed) as endpoint,
        rig.installed(endpoint, databases[0]) as fleetweb,
        sync_playwright() as playwright,
    ):
        server = rig.Server(fleetweb)
        server.wait_until_quiet()
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET_CHROMIUM
        )
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.context.add_cookies(
            [{"name": k, "value": v, "url": server.url} for k, v in server.session.cookies.items()]
        )

        def figure(what, action):
            def painted(turn):
                action(turn)
                page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

            times = [rig.timed(lambda turn=turn: painted(turn)) for turn in range(5)]
            return f"Chromium: {what}", f"{rig.median(times) * 1000:.0f} ms"

        def open_tile(turn):
            page.locator(".tile").nth(100 + turn).dispatch_event("click")
            page.wait_for_selector(".tile.chosen >> nth=0")

        def edit(turn):
            with page.expect_response("**/edit/"):
                page.locator("#add-stage" if turn % 2 == 0 else "#undo").dispatch_event("click")

        board = f"{server.url}/runs/{server.live_run['id']}/"
        editor = f"{server.url}/fleets/strategies/{server.draft['strategy']}/edit/"
        yield figure("load the board", lambda turn: page.goto(board))
        yield figure("find a member", lambda turn: page.fill("#find", f"web-{turn}"))
        yield figure("open a tile", open_tile)
        yield figure("load the editor", lambda turn: page.goto(editor))
        yield figure("an edit, with its preview", edit)
