"""Settings that decide where training runs. They never change its result."""

import dataclasses

from cdmf.options import Options, option


@dataclasses.dataclass(frozen=True)
class Resources(Options):
    threads: int | None = option(None, "Threads to use (all the CPUs).", within=(1, 4096))
    ray: str | None = option(
        None,
        "Run workers as Ray actors: start a private Ray, or attach to a running one.",
        metavar="local|auto|HOST:PORT",
    )
