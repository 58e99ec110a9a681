"""Every POST form has a CSRF token and a submission key, and executes a duplicate only once."""

import re
from pathlib import Path

import pytest
from django.conf import settings

from tests.routes.routes import PASSWORD, calls
from tests.routes.visitors import Visitor, lasting_writes, undone
from tests.web.submissions import FormParser, read_form

POST_FORM = re.compile(r'<form[^>]*(?:method="post"|hx-post)[^>]*>.*?</form>', re.DOTALL | re.I)
# These start, end or replace the session that a duplicate would be sent with.
SESSION_URL_PREFIXES = ("/accounts/", "/setup/")


def test_every_post_form_template_renders_tokens():
    templates = {
        path: path.read_text() for path in Path(settings.ASSETS, "templates").rglob("*.html")
    }
    forms = [(path, form) for path, text in templates.items() for form in POST_FORM.findall(text)]

    assert len(forms) > 15
    assert [path for path, form in forms if "{% csrf_token %}" not in form] == []
    # An `hx-post` outside a <form> tag could be sent without the tokens.
    assert [path for path, text in templates.items() if "hx-post" in POST_FORM.sub("", text)] == []


@pytest.mark.long
def test_every_rendered_post_form_has_its_own_submission_key(estate):
    admin, keys = Visitor(estate.api.user), []
    for call in calls(estate.ids):
        if call.method != "GET" or call.is_api:
            continue
        response = admin.send("GET", call.url)
        if not response.get("Content-Type", "").startswith("text/html"):
            continue
        for _, values in FormParser(response.text).forms:
            assert {"csrfmiddlewaretoken", "submission_key"} <= values.keys(), call.url
            assert "js/forms.js" in response.text or "<html" not in response.text, call.url
            keys += values["submission_key"]
        # Viewers share live fragments, so a key in one would belong to another user.
        fragments = response.context and response.context.get("fragments")
        assert not fragments or "submission_key" not in "".join(fragments.html), call.url

    assert len(set(keys)) == len(keys) > 100


@pytest.mark.long
def test_duplicate_of_every_page_post_writes_nothing(estate):
    user = estate.api.user
    user.set_password(PASSWORD)
    user.save()
    admin, checked_urls = Visitor(user), []
    key = {"submission_key": read_form(admin.send("GET", "/freezes/new/"))["submission_key"]}
    for call in calls(estate.ids):
        if call.method != "POST" or call.is_api or call.url.startswith(SESSION_URL_PREFIXES):
            continue
        values = call.with_form_of(admin).body | key
        with undone() as statements:
            first = admin.client.post(call.url, values)
            statements.clear()
            duplicate = admin.client.post(call.url, values)
            # A preview is executed again, which inserts and deletes its claim.
            writes = [sql for sql in lasting_writes(statements) if "formsubmission" not in sql]
        assert writes == [], call.url
        assert duplicate.status_code == first.status_code < 400, call.url
        assert duplicate.get("Location") == first.get("Location"), call.url
        checked_urls.append(call.url)

    assert len(checked_urls) > 50
