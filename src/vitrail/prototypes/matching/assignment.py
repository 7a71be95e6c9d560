"""The assignment problem in which any row may stay unassigned at no cost."""

from typing import NamedTuple

import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.jit.decorators import inline, kernel

NULL = -1


class Assignment(NamedTuple):
    """A solution, its dual prices, and room to work in, for up to n rows and m columns."""

    column_of: Array  # (n,) int32, or NULL
    row_of: Array  # (m,) int32, or NULL
    row_price: Array  # (n,) float64
    column_price: Array  # (m,) float64
    distance: Array  # (m,) float64
    reached_from: Array  # (m,) int32
    queue: Array  # (m,) int32


@kernel
def new_assignment(n: int, m: int) -> Assignment:
    """Room for `assign`."""
    column_of = np.empty(n, np.int32)
    row_of = np.empty(m, np.int32)
    queue = np.empty(m, np.int32)
    return Assignment(column_of, row_of, np.empty(n), np.empty(m), np.empty(m), np.empty(m, np.int32), queue)


@inline
def assign(cost: Array, rows: int, columns: int, solution: Assignment) -> float:
    """Solve cost[:rows, :columns] by shortest augmenting paths, and return the total. inf forbids a pair.

    Afterwards, forcing a pair adds at least cost - row_price - column_price, and forcing a row to stay
    unassigned at least -row_price. SciPy's solver gives no prices, and cannot be called from a kernel.
    """
    column_of, row_of, row_price, column_price, distance, reached_from, queue = solution
    for column in range(columns):
        row_of[column] = NULL
        column_price[column] = 0.0
    for start in range(rows):
        column_of[start] = NULL
        row_price[start] = 0.0
        for column in range(columns):
            distance[column] = np.inf
            queue[column] = column
        row = start
        waiting = columns
        length = 0.0
        free = NULL
        leaver = start  # the row that the shortest path to an unassignment ends in
        leaving_length = 0.0
        while True:
            nearest = NULL
            nearest_length = np.inf
            offset = length - row_price[row]
            for place in range(waiting):
                column = queue[place]
                through = offset + cost[row, column] - column_price[column]
                if through < distance[column]:
                    distance[column] = through
                    reached_from[column] = row
                if distance[column] < nearest_length or (
                    distance[column] == nearest_length and row_of[column] == NULL
                ):
                    nearest = place
                    nearest_length = distance[column]
            if offset < leaving_length:
                leaver = row
                leaving_length = offset
            if leaving_length <= nearest_length:
                length = leaving_length
                break
            length = nearest_length
            column = queue[nearest]
            waiting = waiting - 1
            queue[nearest] = queue[waiting]
            queue[waiting] = column
            if row_of[column] == NULL:
                free = column
                break
            row = row_of[column]
        row_price[start] = length
        for place in range(waiting, columns):
            column = queue[place]
            if row_of[column] != NULL:
                row_price[row_of[column]] += length - distance[column]
                column_price[column] -= length - distance[column]
        if free == NULL:
            free = column_of[leaver]
            column_of[leaver] = NULL
        while free != NULL:
            row = reached_from[free]
            row_of[free] = row
            column_of[row], free = free, column_of[row]
    total = 0.0
    for row in range(rows):
        if column_of[row] != NULL:
            total += cost[row, column_of[row]]
    return total
