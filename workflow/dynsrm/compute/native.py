"""A small recursion of plain arithmetic as machine code, for runs that are long enough to pay.

A hidden state's filter is a few hundred operations on single numbers, so the interpreter spends
most of its time on reading instructions. LLVM compiles them in milliseconds, where Numba would take
a second.
"""

import ctypes
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from dynsrm.compute import interpreter
from dynsrm.compute.arrays import Array
from dynsrm.compute.listing import Assignment, Listing

# Compiling an operation takes about as long as interpreting it this many times.
LEAST_ROWS = 30_000
# LLVM's time grows faster than the length of the code, which is kept below this.
LONGEST_CODE = 10_000

_CHOICE = "{0}.if = fcmp %s\n{0} = select i1 {0}.if, double %s, double %s"
# A NaN in the first operand is kept, and one in the second fails the comparison.
_EXTREME = "{0}.first = fcmp %s double {1}, {2}\n{0}.nan = fcmp uno double {1}, {1}\n"
_EXTREME += "{0}.if = or i1 {0}.first, {0}.nan\n{0} = select i1 {0}.if, double {1}, double {2}"
# LLVM's text for each operation, with the result {0} and the operands {1} to {3}.
TEMPLATES = {
    interpreter.COPY: "{0} = bitcast double {1} to double",
    interpreter.SQRT: "{0} = call double @llvm.sqrt.f64(double {1})",
    interpreter.ADD: "{0} = fadd contract double {1}, {2}",
    interpreter.SUBTRACT: "{0} = fsub contract double {1}, {2}",
    interpreter.MULTIPLY: "{0} = fmul contract double {1}, {2}",
    interpreter.DIVIDE: "{0} = fdiv double {1}, {2}",
    interpreter.MAXIMUM: _EXTREME % "ogt",
    interpreter.MINIMUM: _EXTREME % "ole",
    interpreter.LESS: _CHOICE % ("olt double {1}, {2}", "1.0", "0.0"),
    interpreter.LESS_EQUAL: _CHOICE % ("ole double {1}, {2}", "1.0", "0.0"),
    interpreter.WHERE: _CHOICE % ("une double {1}, 0.0", "{2}", "{3}"),
    interpreter.DOT: "{0} = call double @llvm.fmuladd.f64(double {1}, double {2}, double {3})",
}
# The arguments are those of `interpreter.recur`, with the number of runs for its code.
FUNCTION = """
declare double @llvm.sqrt.f64(double)
declare double @llvm.fmuladd.f64(double, double, double)
define void @recur(i64 %runs, ptr %memory, ptr %states, ptr %rows, ptr %lengths, ptr %outputs) {{
entry:
  br label %head
head:
  %run = phi i64 [0, %entry], [%run, %body], [%next.run, %finished]
  %first = phi i64 [0, %entry], [%first, %body], [%at, %finished]
  %at = phi i64 [0, %entry], [%next.at, %body], [%at, %finished]
  %more = icmp slt i64 %run, %runs
  br i1 %more, label %test, label %exit
test:
  %length.at = getelementptr i64, ptr %lengths, i64 %run
  %length = load i64, ptr %length.at
  %end = add i64 %first, %length
  %going = icmp slt i64 %at, %end
  br i1 %going, label %body, label %finished
body:
  %state = getelementptr [{size} x double], ptr %states, i64 %run
  %row = getelementptr [{width} x double], ptr %rows, i64 %at
  %output = getelementptr [{outputs} x double], ptr %outputs, i64 %at
  {body}
  %next.at = add i64 %at, 1
  br label %head
finished:
  %next.run = add i64 %run, 1
  br label %head
exit:
  ret void
}}
"""


def translate(listing: Listing) -> str | None:
    """LLVM's text for a map from (state, row) to (state, output), unless it is beyond `TEMPLATES`.

    Constants are read from memory, so models that differ in their parameters share the code.
    """
    steps = [s for s in listing.steps if isinstance(s, Assignment) and s.operation in TEMPLATES]
    if len(steps) < len(listing.steps):
        return None
    state, row = listing.arguments
    lines: list[str] = []

    def access(base: str, offset: int, action: str) -> None:
        pointer = f"%pointer{len(lines)}"
        lines.append(f"{pointer} = getelementptr double, ptr %{base}, i64 {offset}")
        lines.append(f"{action}, ptr {pointer}")

    read = np.concatenate([listing.results, *(step.reads for step in steps)])
    for base, addresses in (("state", state), ("row", row)):
        for offset, address in enumerate(addresses):
            access(base, offset, f"%v{address} = load double")
    for address in np.unique(read[listing.constant[read]]):
        access("memory", address, f"%v{address} = load double")
    for step in steps:
        for target, terms in zip(step.targets.tolist(), step.operands.tolist(), strict=True):
            total = "-0.0"
            for number, term in enumerate(terms):
                operands, total = [*(f"%v{a}" for a in term), total], f"%v{target}.{number}"
                lines.append(TEMPLATES[step.operation].format(total, *operands))
            lines.append(TEMPLATES[interpreter.COPY].format(f"%v{target}", total))
    following, outputs = np.split(listing.results, [len(state)])
    for base, addresses in (("state", following), ("output", outputs)):
        for offset, address in enumerate(addresses):
            access(base, offset, f"store double %v{address}")
    return FUNCTION.format(
        size=len(state), width=len(row), outputs=len(outputs), body="\n".join(lines)
    )


@lru_cache(maxsize=64)
def _compiled(text: str) -> tuple[Callable[..., None], Any]:
    """The function, and the engine that owns its code."""
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_default_triple().create_target_machine(
        cpu=binding.get_host_cpu_name(),
        features=binding.get_host_cpu_features().flatten(),
        jit=True,
    )
    engine = binding.create_mcjit_compiler(binding.parse_assembly(text), machine)
    engine.finalize_object()
    signature = ctypes.CFUNCTYPE(None, ctypes.c_int64, *5 * [ctypes.c_void_p])
    return signature(engine.get_function_address("recur")), engine


def recur(
    text: str, memory: Array, states: Array, rows: Array, lengths: Array, outputs: Array
) -> None:
    """`interpreter.recur`, for a translated recursion. The arrays are contiguous."""
    function, _engine = _compiled(text)
    function(len(lengths), *(a.ctypes.data for a in (memory, states, rows, lengths, outputs)))
