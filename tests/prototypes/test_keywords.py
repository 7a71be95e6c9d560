import pytest

import vitrail


@pytest.mark.parametrize(
    ("function", "wrong", "right"),
    [
        (vitrail.PrototypeClassifier, "syntesis", "synthesis"),
        (vitrail.PrototypeClassifier().fit, "labelings", "labellings"),
        (vitrail.NeighbourClassifier, "cost", "costs"),
        (vitrail.AttributedGraph, "direct", "directed"),
        (vitrail.EditCosts, "arcs", "arc"),
        (vitrail.match, "timelimit", "time_limit"),
        (vitrail.view_graph, "region", "regions"),
        (vitrail.segment, "minsize", "min_size"),
    ],
)
def test_a_wrong_keyword_is_answered_with_the_right_one(function, wrong, right):
    with pytest.raises(vitrail.KeywordError, match=f"Did you mean '{right}'"):
        function(**{wrong: 1})
