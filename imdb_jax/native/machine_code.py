"""Compiles a loop, and keeps its machine code on disk, so that later runs need not import Numba.

Numba's own cache takes most of a second to load, and is a pickle.
"""

import contextlib
import functools
import hashlib
import importlib.metadata
from collections.abc import Callable
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np

from imdb_jax.errors import UserError
from imdb_jax.native import code_cache
from imdb_jax.native.symbols import HANDLER, LOOP
from imdb_jax.storage import tensor_file

_FORMAT = tensor_file.Format("machine code", 1)

# Code lives as long as its engine, and XLA may call it at any time.
_loaded: list[llvm.ExecutionEngine] = []


def address_of(name: str, write: Callable[[], str]) -> int:
    """Of the XLA handler that runs a loop. `write` gives that in LLVM's language, if need be."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    processor = {
        "cpu": llvm.get_host_cpu_name(),
        "features": llvm.get_host_cpu_features().flatten(),
    }
    target = llvm.Target.from_triple(llvm.get_process_triple())
    machine = target.create_target_machine(**processor, opt=3, jit=True)

    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    recipe = machine.triple, processor, llvm.llvm_version_info, sources

    def link_handler() -> bytes:
        from imdb_jax.native import jobs

        return str(_link(jobs.write_handler(), machine, public={HANDLER, LOOP})).encode()

    def compile_loop() -> bytes:
        handler = _cached("handler", recipe, link_handler).decode()
        return machine.emit_object(_link([handler, write()], machine, public={HANDLER}))

    code = _cached(name, recipe, compile_loop)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _loaded.append(engine)
    return engine.get_function_address(HANDLER)


def _cached(name: str, recipe: tuple, build: Callable[[], bytes]) -> bytes:
    """A checksum finds only accidents, so code is read only where no other user can write."""
    folder = code_cache.folder()
    if folder is None:
        return build()
    key = hashlib.sha256(repr((recipe, _numba_version())).encode()).hexdigest()[:32]
    path = folder / f"{name}-{key}.safetensors"
    if code_cache.is_private(path):
        with contextlib.suppress(UserError):  # damaged
            return tensor_file.load(path, _FORMAT)[0]["code"].tobytes()
    code = build()
    with contextlib.suppress(UserError, OSError):
        tensor_file.save(path, _FORMAT, {"code": np.frombuffer(code, np.uint8)}, {}, overwrite=True)
        path.chmod(0o600)
    return code


@functools.cache
def _numba_version() -> str:
    return importlib.metadata.version("numba")


def _link(pieces: list[str], machine: llvm.TargetMachine, public: set[str]) -> llvm.ModuleRef:
    context = llvm.create_context()
    module = llvm.parse_assembly("", context)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for piece in pieces:
        module.link_in(llvm.parse_assembly(piece, context))
    # Once all else is private, LLVM can see that the calls into Numba and Python are never made.
    for function in module.functions:
        if not function.is_declaration and function.name not in public:
            function.linkage = "internal"
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(module, passes)
    outside = [
        f.name for f in module.functions if f.is_declaration and not f.name.startswith("llvm.")
    ]
    if outside:
        raise RuntimeError(f"A loop must stand alone, but calls {', '.join(outside)}.")
    return module
