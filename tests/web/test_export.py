import csv
import io
from importlib import import_module
from types import SimpleNamespace

from django.conf import settings

from apps.audit import log
from apps.web.kit.export import is_exported
from apps.web.kit.tables import Table


def export(pages, url):
    response = pages.get(url)
    assert response["Content-Type"].startswith("text/csv"), response.content
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_all_filtered_rows_are_exported_in_order(world, azure, pages, monkeypatch):
    monkeypatch.setattr("apps.web.kit.tables.PAGE_SIZE", 1)
    for name in ("a-web", "b-web", "db"):
        azure.add_member(azure.add_fleet(name), name)
    world.sync()

    assert "?q=web&amp;format=csv" in pages.text("/clusters/?q=web&page=2")
    rows = export(pages, "/clusters/?q=web&sort=-name&page=2&format=csv")
    assert [(row["Name"], row["Version"], row["Support"], row["State"]) for row in rows] == [
        (name, "1.35.4", "2027-03-31", "Ready") for name in ("b-web", "a-web")
    ]
    assert [row["Versions"] for row in export(pages, "/fleets/?format=csv")] == ["1.35 1"] * 3
    assert "kind" in pages.text("/clusters/?kind=boat&format=csv", 400)


def test_every_list_exports_plain_text(world, pages, shop):
    shop.launch()
    world.work(8)
    fleet = f"/fleets/{shop.id}/"
    lists = ["/clusters/windows/", "/runs/", "/activity/", fleet, f"{fleet}strategies/"]

    for url in lists:
        first = export(pages, f"{url}?format=csv")[0]
        assert all(first)  # The column of boxes would have no title.
        assert "<" not in str(first)


def test_only_rows_in_reach_are_exported(world, azure, shop):
    azure.add_cluster("loner")
    world.sync()

    rows = export(world.pages("viewer", scope=shop.arm_id), "/clusters/?format=csv")
    assert {row["Name"] for row in rows} == set(shop.clusters)


def test_no_cell_runs_as_a_formula(pages):
    log.record("noted", actor="@eve", subject='=HYPERLINK("x") <b>é</b> & co')

    [row] = export(pages, "/activity/audit/?action=noted&format=csv")
    assert (row["Who"], row["What"]) == ("'@eve", """'=HYPERLINK("x") <b>é</b> & co""")
    assert row["When"].startswith("2027-01-04T09:")


def test_audit_export_keeps_subject_and_reason_apart_and_unaltered(pages):
    log.record("noted", actor="eve", subject="Stop run  spring", reason="Line <1>\nLine 2")

    [row] = export(pages, "/activity/audit/?action=noted&format=csv")

    assert (row["What"], row["Reason"]) == ("Stop run  spring", "Line <1>\nLine 2")


def test_operation_export_keeps_summary_and_error_apart(world, azure, pages, shop):
    azure.fail("PUT", "/updateRuns/", status=400, times=None)
    shop.launch()
    world.work(8)

    [row] = export(pages, "/activity/?state=failed&format=csv")

    assert (row["What"], row["State"]) == ("Launch run spring on shop", "Failed")
    assert row["Error"]


def list_subclasses(base):
    return [cls for child in base.__subclasses__() for cls in (child, *list_subclasses(child))]


def test_every_computed_column_has_an_export_value():
    import_module(settings.ROOT_URLCONF)
    table_types = list_subclasses(Table)

    missing = [
        f"{table_type.__name__}.{name}"
        for table_type in table_types
        for name, column in table_type.base_columns.items()
        if is_exported(SimpleNamespace(header=column.verbose_name, column=column))
        and not column.empty_values
        and not (column.accessor or hasattr(table_type, f"value_{name}"))
    ]

    assert len(table_types) > 15
    assert missing == []
