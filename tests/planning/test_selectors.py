import pytest
from hypothesis import given

from apps.planning.selectors import matches, parse
from tests.planning import generators

LABELS = {"env": "prod", "fleet.azure.com/location": "westeurope", "note": ""}


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("env=prod", True),
        ("env == prod", True),
        ("env=Prod", False),
        ("env!=prod", False),
        ("tier!=web", True),
        ("env in (dev, prod)", True),
        ("env notin (dev,prod)", False),
        ("tier notin (web)", True),
        ("note", True),
        ("note=", True),
        ("tier=", False),
        ("!tier", True),
        ("env in (dev,prod), fleet.azure.com/location=westeurope", True),
        ("env=prod,tier", False),
    ],
)
def test_selectors_mean_what_they_do_in_kubernetes(selector, expected):
    assert matches(selector, LABELS) is expected


@pytest.mark.parametrize(
    "selector", ["env: prod", "env=prod,", ",env", "env in (prod", "env in prod", "=prod", "a=b=c"]
)
def test_a_malformed_selector_is_explained_and_selects_nobody(selector):
    with pytest.raises(ValueError, match="label requirement"):
        parse(selector)
    assert not matches(selector, LABELS)


@generators.quick
@given(generators.selectors, generators.selectors, generators.labels)
def test_a_comma_means_and(first, second, labels):
    both = matches(first, labels) and matches(second, labels)

    assert matches(f"{first},{second}", labels) == both


@generators.quick
@given(generators.labels)
def test_each_operator_has_its_exact_opposite(labels):
    opposites = {"env=dev": "env!=dev", "env in (dev)": "env notin (dev)", "env": "!env"}

    assert all(matches(one, labels) != matches(other, labels) for one, other in opposites.items())
