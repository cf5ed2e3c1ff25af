"""A sweep's threads look up their factories at the same time."""

import gc
import time
from concurrent.futures import ThreadPoolExecutor

from imdb_jax.config import factories


def test_threads_find_a_factory_while_the_collector_lets_others_run(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text("def answer(config):\n" + "    x = [config, (1, 2)]\n" * 500 + "    return 7\n")

    def find(depth):  # the fault needs stacks of unequal depth
        return find(depth - 1) if depth else factories.find(f"{path}:answer")(None)

    def pause(phase, info):
        time.sleep(1e-4)

    gc.callbacks.append(pause)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(find, range(8))) == [7] * 8
    finally:
        gc.callbacks.remove(pause)
