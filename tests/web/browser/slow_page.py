"""A signed-in Chromium page whose every request has added latency."""

from tests.processes import eventually

USERNAME, PASSWORD = "ada", "correct horse battery"
MEMBER_NAMES = [f"{group}-{index}" for group in ("east", "west") for index in range(7)]
LATENCY_MS = 300


class SlowPage:
    def __init__(self, browser, base_url):
        context = browser.new_context(base_url=base_url, viewport={"width": 1280, "height": 800})
        self.page, self.script_errors = context.new_page(), []
        self.page.on("pageerror", lambda error: self.script_errors.append(str(error)))
        self.sign_in(self.page)
        # Unlike a Playwright route, this leaves the HTTP cache enabled.
        devtools = context.new_cdp_session(self.page)
        devtools.send("Network.enable")
        conditions = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
        devtools.send("Network.emulateNetworkConditions", {**conditions, "latency": LATENCY_MS})

    @staticmethod
    def sign_in(page):
        page.goto("/accounts/login/?next=/healthz")
        page.get_by_label("Username").fill(USERNAME)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("/healthz")

    def sign_in_in_new_tab(self):
        with self.page.context.new_page() as tab:
            self.sign_in(tab)

    def expire_sign_in(self):
        self.page.context.clear_cookies(name="sessionid")

    def list_rows(self, collection, **query):
        return self.page.request.get(f"/api/v1/{collection}/", params=query).json()["results"]

    def get_id(self, collection, **query):
        [row] = self.list_rows(collection, **query)
        return row["id"]

    def call_api(self, method, path, **body):
        cookies = {cookie["name"]: cookie["value"] for cookie in self.page.context.cookies()}
        headers = {"X-CSRFToken": cookies["csrftoken"]}
        response = self.page.request.fetch(
            f"/api/v1/{path}", method=method, data=body, headers=headers
        )
        assert response.ok, response.text()
        return response.json() if response.body() else None

    @staticmethod
    def wait_until(condition):
        return eventually(condition, 90)

    def trigger_poll(self):
        """Polls as returning to the tab does, and waits for the response."""
        with self.page.expect_response(lambda response: "/pulse/" in response.url):
            self.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
