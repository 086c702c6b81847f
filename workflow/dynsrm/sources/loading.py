"""From a source to prepared trajectories."""

from dynsrm.data.angles import with_angles
from dynsrm.data.origin import Preparation
from dynsrm.data.preparation import prepare_data, prepare_test_data
from dynsrm.data.trajectories import Trajectories
from dynsrm.settings import Record
from dynsrm.sources.registry import AnySource


class Loading(Record):
    source: AnySource
    preparation: Preparation

    def training_data(self) -> tuple[Trajectories, Trajectories]:
        """The training data, and the share that is set aside."""
        seed = self.preparation.seed
        data = with_angles(self.source.load(seed, "training data"), self.source.angles)
        return prepare_data(data, self.preparation, self.source.origin(seed))

    def test_data(self, train: Trajectories) -> Trajectories:
        seed = self.preparation.seed
        data = self.source.load(seed, "test data")
        return prepare_test_data(data, train, self.preparation, self.source.origin(seed))
