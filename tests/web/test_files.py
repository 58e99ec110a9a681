import yaml


def test_the_export_dialog_names_a_loss_and_downloads_once_it_is_accepted(world, shop):
    pages, url = world.pages("viewer"), f"/fleets/strategies/{shop.fields['strategy']}/export/"

    assert "gates (beforeGates)" in pages.post(url, {"to": "aso"}).text
    assert "gates (beforeGates)" in pages.text(f"{url}?to=aso")
    file = pages.post(url, {"to": "aso", "accept_loss": "on"}, follow=True)

    assert file["Content-Disposition"] == 'attachment; filename="staged.yaml"'
    assert yaml.safe_load(file.text)["kind"] == "FleetsUpdateStrategy"


def test_a_fleet_is_exported_only_by_those_who_may_see_it(world, azure, pages, shop):
    url = f"/fleets/{shop.id}/export/"

    assert url in pages.text(f"/fleets/{shop.id}/strategies/")
    assert "prod-2" in pages.text(f"{url}?to=terraform")
    world.pages("admin", scope=azure.add_fleet("other")).text(f"{url}?to=terraform", 404)
