from django.core.management import call_command


def test_the_schema_is_valid_and_without_warnings(db, tmp_path):
    file = tmp_path / "schema.yaml"
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", file)

    assert "/api/v1/gates/{id}/approve/" in file.read_text()


def test_lists_have_the_promised_shape_and_page(api, shop):
    first = api.get("members/", page_size=3, ordering="name")

    assert (first["count"], first["previous"], len(first["results"])) == (4, None, 3)
    assert api.client.get(first["next"]).json()["results"][0]["name"] == "staging-1"


def test_errors_have_one_shape(api):
    for path, status in (("runs/7/", 404), ("nowhere/", 404), ("runs/?fleet=x", 400)):
        assert api.client.get(f"/api/v1/{path}").status_code == status
        assert api.client.get(f"/api/v1/{path}").json()["errors"][0]["detail"]


def test_the_migrations_are_complete(db):
    call_command("makemigrations", "--check", "--dry-run")  # Exits if they are not.
