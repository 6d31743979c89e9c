from .data.reading.items import read_items as read_items
from .data.reading.ratings import read_ratings as read_ratings
from .data.sample import sample as sample
from .errors import CdmfError as CdmfError
from .errors import InputError as InputError
from .model.estimator import CDMF as CDMF
from .model.estimator import load as load
