"""Settings that decide where training runs. They never change its result."""

import dataclasses

from cdmf.options import Options, option
from cdmf.threads import available_threads


@dataclasses.dataclass(frozen=True)
class Resources(Options):
    threads: int | None = option(None, "Threads to use (all the CPUs).", within=(1, 4096))
    ray: str | None = option(
        None,
        "Run workers as Ray actors: start a private Ray, or attach to a running one (RAY_ADDRESS, "
        "else the cluster that this machine is a node of, else off).",
        metavar="local|auto|HOST:PORT|off",
    )
    nodes: int | None = option(
        None, "Wait for this many Ray nodes (all that `ray up` was asked for).", within=(1, 10**4)
    )
    wait: float = option(300.0, "Seconds to wait for Ray's nodes and CPUs.", within=(0, 10**7))
    checkpoint_every: float | None = option(
        None,
        "Training time between checkpoints; 0 is every epoch (as often as costs 2% of the time).",
        within=(0, 10**7),
        metavar="SECONDS",
    )

    @property
    def threads_here(self) -> int:
        """For this process; `threads`, if given, also limits each node of a cluster."""
        return self.threads or available_threads()
