import math

import pytest

from vitrail import AttributedGraph, match
from vitrail.prototypes.learning.costs import PrototypeCosts
from vitrail.prototypes.prototype import Prototype


def hue(degrees):
    return AttributedGraph(1, vertex_attributes={"hue": [degrees]}, circular={"hue": 360})


def test_a_fuzzy_histogram_shares_a_value_between_two_bins_round_the_circle():
    prototype = Prototype([hue(360 - 45 / 4)], density="histogram", costs=PrototypeCosts(floor=0.01))
    for degrees, probability in ((0, 0.75), (315, 0.25), (22.5, 0.375), (180, 0.01)):
        assert match(hue(degrees), prototype).cost == pytest.approx(math.log(probability) / math.log(0.01))


def test_a_smooth_density_wraps_round_and_takes_an_unobserved_value_as_no_evidence():
    prototype = Prototype(map(hue, (350, 355, 5, 10)))
    costs = [match(hue(degrees), prototype).cost for degrees in (math.nan, 360, 30, 90)]
    assert costs[0] < costs[1] < costs[2] <= costs[3]
    assert math.cos(math.radians(prototype.mean_graph().vertex_attributes["hue"][0])) == pytest.approx(1)
