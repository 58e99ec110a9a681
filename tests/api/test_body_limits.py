import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import get_resolver
from rest_framework import serializers

from apps.api.base import Input

CAMPAIGN = {"name": "Summer", "kubernetes_version": "1.37", "deadline": "2030-06-30"}
LIST_FIELDS = (
    serializers.ListField,
    serializers.ListSerializer,
    serializers.ManyRelatedField,
    serializers.MultipleChoiceField,
)


def list_subclasses(base):
    return [cls for child in base.__subclasses__() for cls in (child, *list_subclasses(child))]


def iter_oversized_values(field):
    """Yield a path and a value for each list or dict in `field`, with that one oversized."""
    if isinstance(field, serializers.Serializer):
        for name, child in field.fields.items():
            yield from (((name, *path), {name: v}) for path, v in iter_oversized_values(child))
    elif isinstance(field, serializers.DictField):
        yield (), dict.fromkeys(map(str, range(1001)))
        yield from ((("a", *path), {"a": v}) for path, v in iter_oversized_values(field.child))
    elif isinstance(field, LIST_FIELDS):
        yield (), [None] * 20_001
        for path, value in iter_oversized_values(getattr(field, "child", None)):
            yield ("0", *path), [value]


def test_all_list_and_dict_fields_have_max_length():
    """The test has no database access, so a query before the limit check fails it too."""
    assert get_resolver().url_patterns  # Imports every serializer.
    checked_count = 0
    for input_class in list_subclasses(Input):
        for path, data in iter_oversized_values(input_class()):
            serializer = input_class(data=data)
            assert not serializer.is_valid()
            assert "no more than" in serializer.errors[".".join(path)][0], (input_class, path)
            checked_count += 1
    assert checked_count > 25


def test_too_many_values_return_one_error(api):
    fields = {f"f{index}": 1 for index in range(250_000)}

    [error] = api.post("campaigns/", 400, **fields)["errors"]
    assert error["detail"] == "The body has more than the limit of 100,000 values."


@pytest.mark.parametrize(
    "body",
    [
        {f"f{index}": 1 for index in range(5000)},
        {f"f{index}": "\0" for index in range(5000)},
        {**CAMPAIGN, "fleets": [{"flete": 1}] * 2000},
        {**CAMPAIGN, "nexus_clusters": ["x"] * 5000},
    ],
)
def test_error_count_is_limited(api, body):
    errors = api.post("campaigns/", 400, **body)["errors"]

    assert len(errors) == 101
    assert errors[-1]["code"] == "too_many_errors"


def test_error_text_is_truncated(api, shop):
    text = "x" * 1_000_000

    assert len(api.refusal("previews/", 400, **{text: 1})) < 1000
    assert len(api.refusal("previews/", 400, fleet=shop.id, upgrade_type=text)) < 2100


def test_query_count_is_independent_of_repeated_and_unknown_ids(api, shop):
    def count_queries(item_count):
        body = {
            "fleets": [{"fleet": shop.id}] * item_count,
            "nexus_clusters": list(range(10**6, 10**6 + item_count)),
        }
        with CaptureQueriesContext(connection) as queries:
            assert "does not exist" in api.refusal("campaigns/", 400, **CAMPAIGN, **body)
        return len(queries)

    assert count_queries(2000) == count_queries(2)
    refusal = api.refusal("campaigns/", 400, **CAMPAIGN, fleets=[{"fleet": shop.id}] * 20_000)
    assert refusal == "fleets Ensure this field has no more than 2,000 elements. It has 20,000."
