"""The solvers, by the names that the `solver` setting takes."""

from cdmf.solvers.base import Solver
from cdmf.solvers.fpsg.solver import Fpsg

SOLVER_CLASSES: dict[str, type[Solver]] = {"fpsg": Fpsg}
