"""A model as an FMU for co-simulation under FMI 2.0: a thin wrapper around its C."""

import io
import os
import shlex
import shutil
import subprocess
import tempfile
import uuid
import warnings
import zipfile
from pathlib import Path
from typing import Any

from dynsrm.data.signals import seconds_in
from dynsrm.model.export import functions
from dynsrm.model.export.extras import library
from dynsrm.model.export.names import distinct, printable
from dynsrm.model.export.to_c import MARK, c_files, render, state_contents, tube_promise
from dynsrm.model.model_file import Contents
from dynsrm.model.steady_state import typical_state

COMPILERS = ("cc", "gcc", "clang")


def fmu_bytes(model: Contents, prefix: str) -> bytes:
    """The archive. Without a working compiler it has the sources only, with a warning."""
    fmpy = library("fmpy", "An FMU")
    source, header = c_files(model, prefix)
    context = _description(model, prefix)
    context["guid"] = f"{{{uuid.uuid5(uuid.NAMESPACE_OID, source + header)}}}"
    sources = {"model.c": source, "model.h": header, "fmu.c": render("fmu.c", context)}
    files: dict[str, str | bytes] = {f"sources/{name}": text for name, text in sources.items()}
    files["modelDescription.xml"] = render("modelDescription.xml", context)
    try:
        binary = _compiled(sources, Path(fmpy.__file__).with_name("c-code"))
        files[f"binaries/{fmpy.platform}/{prefix}{fmpy.sharedLibraryExtension}"] = binary
    except OSError as error:
        warnings.warn(
            f"The FMU has sources but no binary: {error}. The tool that imports it must compile "
            "them. Or install gcc or clang, or name a compiler in CC, and export again.",
            stacklevel=4,
        )
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.comment = MARK.encode()
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)  # Undated, so that the same model gives the same bytes.
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _description(model: Contents, prefix: str) -> dict[str, Any]:
    """Value references count the inputs, then the outputs, then the first state's numbers."""
    signals, contents = model.signals, state_contents(model)
    names = signals.inputs + signals.states
    # Tools give their own clock the name `time`.
    wanted = ["time", *map(printable, names), *(f"z0[{at}]" for at in range(len(contents)))]
    state, inputs = typical_state(model)
    seconds = seconds_in(signals.time_unit)
    return {
        "model": model,
        "prefix": prefix,
        "PREFIX": prefix.upper(),
        "names": distinct(wanted)[1:],
        "units": [printable(signals.unit(name)) for name in names],
        "contents": contents,
        "state": state,
        "inputs": inputs,
        "period": (signals.period or 1) * (seconds or 1),
        "clock": "seconds" if seconds else signals.time_unit or "the training data's unit",
        "feedthrough": functions.output(model).used[1],
        "promise": tube_promise(model),
    }


def _compiled(sources: dict[str, str], headers: Path) -> bytes:
    """A shared library for this machine. The standard's `headers` are not part of an FMU."""
    found = [name for name in COMPILERS if shutil.which(name)]
    try:
        compiler = shlex.split(os.environ.get("CC", "")) or found[:1]
    except ValueError:
        raise OSError("CC has an unmatched quote or backslash") from None
    if not compiler:
        raise OSError("no C compiler was found")
    with tempfile.TemporaryDirectory() as folder:
        for name, text in sources.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        options = ["-std=c99", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-DDISABLE_PREFIX"]
        command = [*compiler, *options, f"-I{headers}", "fmu.c", "model.c", "-o", "fmu.so", "-lm"]
        done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
        if done.returncode:
            raise OSError(f"{compiler[0]} failed with `{done.stderr.strip()[-300:]}`")
        return Path(folder, "fmu.so").read_bytes()
