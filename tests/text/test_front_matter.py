import yaml
from hypothesis import given
from hypothesis import strategies as st

from knowq.text.front_matter import FrontMatter, entry


@given(st.lists(st.text('ab0./ -+_é,"', min_size=1, max_size=6), min_size=1, max_size=3))
def test_a_list_reads_as_yaml_reads_it(values):
    lines = entry("files", values)

    assert list(FrontMatter.parse(lines).texts("files")) == values
    assert yaml.load(lines, yaml.BaseLoader)["files"] == values


def test_an_escaped_half_of_a_surrogate_pair_does_not_reach_the_index():
    front = FrontMatter.parse('title: "a\\ud800"\nfiles: ["\\ud83d\\ude00", "\\udc00"]\n')
    assert (front.text("title"), front.texts("files")) == ("a\ufffd", ("😀", "\ufffd"))
