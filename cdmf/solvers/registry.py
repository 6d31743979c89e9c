"""The solvers, by the names that the `solver` setting takes."""

from cdmf.solvers.base import Solver
from cdmf.solvers.baselines.bias import Bias
from cdmf.solvers.baselines.neighbours import ItemKnn, UserKnn
from cdmf.solvers.baselines.svdpp import Svdpp
from cdmf.solvers.fpsg.solver import Fpsg
from cdmf.solvers.pmf.solver import Pmf
from cdmf.solvers.qgscd.solver import Qgscd

SOLVER_CLASSES: dict[str, type[Solver]] = {
    "fpsg": Fpsg,
    "qgscd": Qgscd,
    "pmf": Pmf,
    "svdpp": Svdpp,
    "user-knn": UserKnn,
    "item-knn": ItemKnn,
    "bias": Bias,
}
