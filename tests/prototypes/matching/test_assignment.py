import numpy as np
from scipy.optimize import linear_sum_assignment

from vitrail.prototypes.matching.assignment import assign, new_assignment


def test_assignments_equal_scipys_and_their_prices_bound_every_pair():
    random = np.random.default_rng(0)
    for _ in range(200):
        n, m = random.integers(7, size=2).tolist()
        cost = np.where(random.random((n, m)) < 0.2, np.inf, random.integers(-5, 3, (n, m)))
        padded = np.hstack([cost, np.zeros((n, n))])
        solution = new_assignment(n, m)
        total = assign(cost, n, m, solution)
        assert total == padded[linear_sum_assignment(padded)].sum()
        assert total == solution.row_price.sum() + solution.column_price.sum()
        assert (cost >= solution.row_price[:, None] + solution.column_price).all()
        assert (solution.row_price <= 0).all()
        assert (solution.column_price <= 0).all()
