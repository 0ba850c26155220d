import gc
import time
from concurrent.futures import ThreadPoolExecutor

from silo_core.project.syntax import parse_python


def test_threads_may_parse_at_the_same_time():
    def let_another_thread_run(phase, info):  # As a finalizer can, in the middle of a parse.
        time.sleep(0.001)

    sources = [f"x = {'[' * depth}{'1, ' * 2000}{']' * depth}" for depth in range(1, 9)]
    gc.callbacks.append(let_another_thread_run)
    try:
        with ThreadPoolExecutor(4) as threads:
            trees = list(threads.map(parse_python, sources))
    finally:
        gc.callbacks.remove(let_another_thread_run)
    assert [len(tree.body) for tree in trees] == [1] * 8
