"""The solvers, by the names that the `solver` setting takes."""

from cdmf.solvers.base import Solver
from cdmf.solvers.fpsg.solver import Fpsg
from cdmf.solvers.qgscd.solver import Qgscd

SOLVER_CLASSES: dict[str, type[Solver]] = {"fpsg": Fpsg, "qgscd": Qgscd}
