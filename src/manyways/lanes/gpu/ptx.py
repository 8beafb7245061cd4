"""From a kernel to PTX, the assembly language that an NVIDIA driver takes.

Numba compiles the kernel with one lane, as for the CPU, and LLVM retargets that code. LLVM fuses
no operations unasked, so every result has the CPU's bits.
"""

import re
from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core import codegen
from numba.core.compiler_lock import global_compiler_lock

from manyways.base.errors import InputError
from manyways.lanes.gpu.arguments import WORD, Layout, reader
from manyways.lanes.jit import Compiled, cached_text, fingerprint, inlined, source_digest, uncached

CAPABILITY = 7, 5  # the oldest GPUs that it is written for
ENTRY = "main"
_TRIPLE = "nvptx64-nvidia-cuda"
_NEEDS_LIBRARY = re.compile(r"(?!llvm\.)|llvm\.(a?(sin|cos|tan)|exp(2|10)?\.|log|pow\.)")


def ptx_of(kernel: Compiled, layout: Layout, words: int) -> str:
    """The kernel for a block of this layout and length. It is cached like machine code."""
    key = fingerprint(kernel), source_digest(__name__), layout
    return cached_text("ptx", key, lambda: _retargeted(entry(kernel, layout), words))


def entry(kernel: Any, layout: Layout) -> Any:
    """What one GPU thread does, given the address of its block. The CPU can run it too."""
    body, read = inlined(kernel.py_func), reader(layout)

    @uncached
    def thread(address: int) -> None:
        body(*read(address))

    # Loops unrolled for this processor would crowd a GPU's registers. Numba has no option for it.
    with global_compiler_lock:
        usual, codegen.create_pass_builder = codegen.create_pass_builder, _passes
        try:
            thread.compile((types.voidptr,))  # type: ignore[attr-defined]
        finally:
            codegen.create_pass_builder = usual
    return thread


def _passes(machine: Any, opt: int, unroll: bool = False, **_: Any) -> Any:
    tuning = llvm.create_pipeline_tuning_options(speed_level=opt)
    tuning.loop_vectorization = tuning.slp_vectorization = False
    tuning.loop_unrolling = unroll
    return llvm.create_pass_builder(machine, tuning)


@global_compiler_lock
def _retargeted(thread: Any, words: int) -> str:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple(_TRIPLE)
    machine = target.create_target_machine(cpu="sm_{}{}".format(*CAPABILITY), opt=3)
    (compiled,) = thread.overloads.values()
    # Passed by value, the block lies in constant memory and its pointers are known to be global.
    module = llvm.parse_assembly(
        f"""{thread.inspect_llvm(compiled.signature.args)}
define ptx_kernel void @{ENTRY}(ptr byval([{words * WORD} x i8]) align {WORD} %block) {{
  %result = alloca ptr
  %error = alloca ptr
  call i32 @"{compiled.fndesc.mangled_name}"(ptr %result, ptr %error, ptr %block) alwaysinline
  ret void
}}"""
    )
    module.triple, module.data_layout = _TRIPLE, str(machine.target_data)
    for part in (*module.functions, *module.global_variables):
        if part.name != ENTRY and not part.is_declaration:
            part.linkage = "internal"
    passes = _passes(machine, 3, unroll=True)
    passes.getModulePassManager().run(module, passes)
    for function in module.functions:  # LLVM would end the process on some of these
        if function.is_declaration and _NEEDS_LIBRARY.match(function.name):
            raise InputError(
                f"this world calls {function.name}, which a GPU lacks; use manyways.lanes for it"
            )
    return machine.emit_assembly(module)
