import csv
import io

import pytest

from apps.planning.errors import Invalid
from apps.planning.formats.groups_csv import Assignment, read_assignments, safe_cell


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("member,group\nweb-1,prod\ndb-1,", "utf-8"),
        ("member,group\r\nweb-1,prod\r\ndb-1,\r\n", "utf-8-sig"),
        ("Group\tName\r\nprod\tweb-1\r\n\tdb-1\r\n", "utf-16"),
        ("Cluster;Note;GROUP\nWEB-1;é, à;Prod\ndb-1;;\n", "cp1252"),
        ("sep=|\nmember|group\nweb-1|prod\ndb-1|\n", "utf-8"),
        ('#TYPE Selected.Row\n"Name","Group"\n"web-1","prod"\n"db-1",\n', "utf-8"),
        ("Groups, by member;\n\nmember;group\n;\nweb-1;prod\nmember;group\ndb-1;\n\n", "utf-8"),
        (' member , group \n web-1\xa0, "prod"\ndb-1 , \nweb-1,prod', "utf-8"),
        ("```csv\nmember,group\nweb-1,prod\ndb-1,\n```\n", "utf-8"),
        ("cluster,member,group\naks-1,web-1,prod\naks-2,db-1,\n", "utf-8"),
    ],
)
def test_however_it_was_saved_the_assignments_are_the_same(text, encoding):
    found = read_assignments(text.encode(encoding))

    assert [(each.member, each.group) for each in found] == [("web-1", "prod"), ("db-1", "")]


def test_lines_are_those_of_the_file():
    data = b'Title\nmember,note,group\na,"two\nlines",x\n\nb,,y\n'

    assert read_assignments(data) == [Assignment(3, "a", "x"), Assignment(6, "b", "y")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("member,group\na,x\nA,y", "line 3: Line 2 puts “a” in “x”"),
        ("member,group\na,x y\n,x", "line 2: “x y” cannot name a group"),
        ("member,group\na,x y\n,x", "line 3: This row names no member"),
        ("member,group\na\u200b,x", "line 2: The member's name has the invisible character U+200B"),
        ("member,group\na", "line 2: This row is too short"),
        ("member,note,group\na,one, two,x", "line 2: This row has more cells"),
        ('member,group,note\na,x,"open\nb,y,\n', "line 2: A quote opens"),
        ("member,group,Group\na,x,y", "line 1: Two columns are named “group”"),
        ("a,x\nb,y", "No header row"),
        ("member,group\n", "no members"),
        pytest.param("member,group\n" + "a,x\n" * 5001, "more than 5,000 rows", id="rows"),
        pytest.param("member,group\n" + "a" * 200_000, "line 2: This is not valid", id="cell"),
        pytest.param(" " * 2_000_001, "larger than 2 MB", id="size"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_line(text, words):
    with pytest.raises(Invalid) as caught:
        read_assignments(text.encode())

    assert words in str(caught.value)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-x", "@SUM(A1)", " =1", "\tx", "\rx"])
def test_a_formula_is_made_text(text):
    assert safe_cell(text) == f"'{text}"


def test_other_cells_are_left_alone():
    assert list(map(safe_cell, ["web-1", "a=b", -3, None])) == ["web-1", "a=b", "-3", ""]


def test_an_export_reads_back():
    out = io.StringIO()
    csv.writer(out).writerows(map(safe_cell, row) for row in [("Name", "Group"), ("=a", None)])

    assert read_assignments(out.getvalue().encode()) == [Assignment(2, "=a", "")]


@pytest.mark.parametrize("cell", ["a= B=Two", "B=Two;a=", '"a=, B = Two"', '"B=Two\na="'])
def test_labels_keep_their_case_with_any_separator(cell):
    [assignment] = read_assignments(f"Name,Group,Labels\nweb,prod,{cell}".encode())

    assert assignment.labels == {"a": "", "B": "Two"}
