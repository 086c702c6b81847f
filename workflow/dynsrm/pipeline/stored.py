"""Reading what earlier jobs stored."""

from collections.abc import Sequence
from pathlib import Path

from dynsrm.assessment.certificate import Certified
from dynsrm.assessment.scoring import Scores
from dynsrm.config.study import Study
from dynsrm.data.trajectory_file import read_trajectories
from dynsrm.learn.learning import Learned
from dynsrm.learn.selection import Ranking
from dynsrm.learn.training import Candidate
from dynsrm.report.result import Result


def read_learned(paths: Sequence[Path]) -> Learned:
    """From the files that `Plans.learned` lists."""
    ranking, refit, *fits = paths
    return Learned(
        [Candidate.load(path) for path in fits],
        Ranking.model_validate_json(ranking.read_bytes()),
        Candidate.load(refit),
    )


def read_result(study: Study, paths: Sequence[Path]) -> Result:
    """From the files that `Plans.result` lists."""
    train, test, scores, certificate, *learned = paths
    return Result(
        study,
        read_trajectories(train),
        read_trajectories(test),
        read_learned(learned),
        Scores.model_validate_json(scores.read_bytes()),
        Certified.load(certificate),
    )
