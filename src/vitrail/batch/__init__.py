"""Many inputs, on threads or on Dask."""
