from tests.freezes.estate import freeze


def test_an_open_page_learns_of_a_freeze_and_of_its_end(api, pages):
    assert 'id="freezes"' in pages.text("/")
    url = freeze(api)
    assert "See the freeze" in pages.text("/pulse/")

    api.post(f"{url}end/", 200, comment="Done")
    assert '<div id="freezes" hx-swap-oob="innerHTML"></div>' in pages.text("/pulse/")
