from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.planning.versions import NodeImage, Version

V = Version.parse


def test_versions_sort_by_number_with_an_alias_before_its_patches():
    texts = ["1.9.12", "1.35", "1.35.0", "1.35.4", "v1.35.4-2", "v1.35.4-10", "1.35.10"]
    assert [str(each) for each in sorted(map(V, reversed(texts)))] == texts


@pytest.mark.parametrize("text", [None, "", "1", "latest", "1.35.x", "1.35.4.1", "1.35-2"])
def test_what_is_not_a_version(text):
    assert V(text) is None


@settings(derandomize=True)
@given(st.lists(st.integers(0, 999), min_size=2, max_size=4))
def test_a_version_survives_being_written(parts):
    version = Version(*parts)
    assert V(str(version)) == version >= version.line


@pytest.mark.parametrize(
    ("family", "release", "published"),
    [
        ("AKSUbuntu-2204gen2containerd", "202602.13.5", date(2026, 2, 13)),
        ("AKSUbuntu-2204gen2containerd", "202410.27.0-2024.12.01", date(2024, 10, 27)),
        ("AKSUbuntu-1804gen2containerd", "2022.12.13", date(2022, 12, 13)),
        ("AKSWindows-2022-containerd", "20348.3207.250214", date(2025, 2, 14)),
        ("AKSAzureLinux-V3gen2", "202699.99.0", None),
    ],
)
def test_an_image_has_a_family_and_a_date(family, release, published):
    image = NodeImage.parse(f"{family}-{release}")
    assert (image.family, image.published) == (family, published)


def test_images_in_the_old_form_sort_before_the_new():
    assert NodeImage.parse("A-2022.12.13").release < NodeImage.parse("A-202301.02.0").release
