"""Jobs on an existing Dask cluster. Its scheduler runs again whatever a lost worker held."""

from collections.abc import Iterator
from concurrent.futures import CancelledError

from rollcast.runtime.errors import RollcastError, naming_extras

from .job import Job, Outcome, describe_error, run

with naming_extras():
    from distributed import Client, as_completed


def run_on_cluster(jobs: dict[str, Job], address: str) -> Iterator[tuple[str, Outcome]]:
    """Yields outcomes as they come. A job travels in its task, as scattered data dies with a worker."""
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RollcastError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        names = {client.submit(run, job, pure=False): name for name, job in jobs.items()}
        for future in as_completed(names, loop=client.loop):
            name = names.pop(future)
            try:
                outcome = future.result()
            except CancelledError as error:
                raise RollcastError(
                    f"the scheduler at {address} was lost, or cancelled the work: run this again to go on"
                ) from error
            except Exception as error:  # it killed several workers, or they cannot import rollcast
                outcome = describe_error(error)
            future.release()
            yield name, outcome
