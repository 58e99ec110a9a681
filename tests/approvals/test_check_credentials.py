import pytest

from apps.approvals.models import Check


@pytest.mark.parametrize(
    ("new_url", "expected"),
    [
        ("https://localhost/other?ready=1", "Bearer s3"),
        ("HTTPS://LOCALHOST:443/health", "Bearer s3"),
        ("http://localhost/health", ""),
        ("http://localhost:443/health", ""),
        ("https://localhost:8443/health", ""),
        ("https://127.0.0.1/health", ""),
        ("https://127.0.0.1\\@localhost/health", ""),
    ],
)
def test_credential_is_kept_only_within_its_origin(api, new_url, expected):
    fields = {"name": "Shop", "kind": "http", "url": "https://localhost/health"}
    check = api.post("checks/", 201, **fields, authorization="Bearer s3")

    api.patch(f"checks/{check['id']}/", 200, url=new_url)
    assert Check.objects.get().authorization.reveal() == expected


def test_credential_is_replaced_together_with_the_origin(api):
    fields = {"name": "Shop", "kind": "http", "url": "https://localhost/health"}
    check = api.post("checks/", 201, **fields, authorization="Bearer old")

    api.patch(f"checks/{check['id']}/", 200, url="http://localhost:81", authorization="Bearer new")
    assert Check.objects.get().authorization.reveal() == "Bearer new"


def test_credential_is_dropped_when_the_old_url_cannot_be_decrypted(api, settings):
    fields = {"name": "Shop", "kind": "http", "url": "https://localhost/health"}
    check = api.post("checks/", 201, **fields, authorization="Bearer s3")
    settings.SECRET_KEY = "another key"

    api.patch(f"checks/{check['id']}/", 200, url=fields["url"])
    assert not Check.objects.get().authorization
