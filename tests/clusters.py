"""A Dask cluster that costs no process."""

from distributed import LocalCluster


def in_process(workers=1):
    """A scheduler and its workers in this process, which talk on the loopback address."""
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=2,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    )
