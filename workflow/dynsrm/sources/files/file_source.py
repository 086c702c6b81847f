"""Users' files as an experiment's source of trajectories."""

import glob
import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field

from dynsrm.data.common_clock import on_one_clock
from dynsrm.data.origin import MOST_VALUES, Source
from dynsrm.data.trajectories import Trajectories
from dynsrm.errors import InputError
from dynsrm.sources.files.notes import Note, sentences
from dynsrm.sources.files.reading import Reading, as_list


class FileSource(Reading, Source):
    """`file` holds paths or patterns; after `located`, absolute paths."""

    file: Annotated[tuple[str, ...], BeforeValidator(as_list), Field(min_length=1)]
    """A path, a glob, or a list of those."""

    def located(self, folder: Path) -> Self:
        from natsort import natsorted

        paths: list[Path] = []
        for entry in self.file:
            pattern = os.path.expanduser(entry)  # noqa: PTH111
            names = (
                [pattern]
                if (folder / pattern).is_file()
                else glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
            )
            found = [folder / name for name in natsorted(names) if (folder / name).is_file()]
            if not found:
                raise InputError(
                    f"no file matches {folder / pattern}. Paths are relative to the config file."
                )
            paths += found
        if len({path.resolve() for path in paths}) < len(paths):
            raise InputError("`file` lists a file twice. Remove one entry.")
        return self.model_copy(update={"file": tuple(map(str, paths))})

    def anonymous(self) -> Self:
        return self.model_copy(update={"file": tuple(Path(name).name for name in self.file)})

    def files(self) -> list[Path]:
        return [Path(name) for name in self.file]

    def shares_rows_with(self, other: Source) -> Path | None:
        if not isinstance(other, FileSource):
            return None
        same = all(
            getattr(self, key) == getattr(other, key) for key in ("states", "variable", "sheet")
        )
        (start, end), (other_start, other_end) = (s.rows or (0, MOST_VALUES) for s in (self, other))
        both = {path.resolve() for path in self.files()} & {
            path.resolve() for path in other.files()
        }
        return min(both) if same and both and start < other_end and other_start < end else None

    def load(self, seed: int, purpose: str) -> Trajectories:
        from dynsrm.sources.files.formats import read_table
        from dynsrm.sources.files.recording import usable

        parts: list[Trajectories] = []
        notes: list[Note] = []
        signals, values = None, 0
        for path in self.files():
            data, own_notes = usable(read_table(path, self), self)
            notes += own_notes
            parts.append(data.ordered_as(parts[0].signals, str(path)) if parts else data)
            signals = parts[-1].signals if signals is None else signals
            signals.require_same(parts[-1].signals, str(path), "an earlier file", any_period=True)
            signals = signals.completed_by(parts[-1].signals)
            values += parts[-1].states.size + parts[-1].inputs.size
            if values > MOST_VALUES:
                raise InputError(
                    f"With {path} the data pass the limit of {MOST_VALUES:,} numbers. Set `every`."
                )
        assert signals
        data = on_one_clock(parts, signals, self.file)
        return replace(data, remarks=sentences(notes) + data.remarks)
