from hypothesis import given
from hypothesis import strategies as st

from knowq.git.history import Graph


@given(st.lists(st.lists(st.integers(0, 99), max_size=3), max_size=25))
def test_a_commit_holds_exactly_its_ancestors(choices):
    parents = [{each % n for each in chosen} if n else set() for n, chosen in enumerate(choices)]
    graph = Graph([" ".join(map(str, [n, *each])) for n, each in enumerate(parents)])

    ancestors = []
    for commit, own in enumerate(parents):
        ancestors.append({commit}.union(*(ancestors[each] for each in own)))
        assert {n for n in range(len(parents)) if graph.holds(commit, n)} == ancestors[commit]
