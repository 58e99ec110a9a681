import requests

PAGE_POLICY = {
    "default-src 'self'",
    "base-uri 'none'",
    "form-action 'self'",
    "frame-ancestors 'none'",
    "object-src 'none'",
}


def test_content_security_policy_is_relaxed_for_swagger_only(pages):
    def get_directives(path):
        return set(pages.get(path)["Content-Security-Policy"].split("; "))

    swagger_policy = {"style-src 'self' 'unsafe-inline'", "img-src 'self' data:"}
    assert get_directives("/api/v1/docs/") == PAGE_POLICY | swagger_policy
    for path in ("/", "/api/v1/fleets/", "/nowhere/"):
        assert get_directives(path) == PAGE_POLICY


def test_hsts_covers_only_our_host(installation):
    installation.env["FLEETWEB_URL"] = "https://fleetweb.example.com"
    url = f"{installation.start('serve').url}/accounts/login/"

    response = requests.get(url, headers={"X-Forwarded-Proto": "https"}, allow_redirects=False)
    assert response.headers["Strict-Transport-Security"] == "max-age=15552000"
