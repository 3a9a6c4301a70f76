"""Running a piece of work in a process of its own, within a time and an amount of memory."""

import os
import resource
import signal
import traceback

from tests.forks import CONTEXT

SECONDS = 30  # many times what any case takes, so that a busy machine passes
MEGABYTES = 500


def capped(work, *arguments, **options):
    """The result of `work`, which must be a function at the top of its module."""
    ours, theirs = CONTEXT.Pipe(duplex=False)
    child = CONTEXT.Process(target=_within_limits, args=(theirs, work, arguments, options))
    child.start()
    with ours:
        theirs.close()
        if not ours.poll(SECONDS):
            os.killpg(child.pid, signal.SIGKILL)
            raise AssertionError(f"It was still running after {SECONDS} s.")
        result, failure, megabytes = ours.recv()
    child.join()
    assert not failure, failure
    assert megabytes < MEGABYTES
    return result


def _within_limits(pipe, work, arguments, options):
    os.setsid()
    # This only protects the machine. It counts what is set aside too, such as threads' stacks.
    resource.setrlimit(resource.RLIMIT_DATA, (4 * MEGABYTES * 10**6,) * 2)
    result = failure = None
    try:
        result = work(*arguments, **options)
    except Exception:
        failure = traceback.format_exc()
    usage = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    pipe.send((result, failure, max(each.ru_maxrss for each in usage) // 1000))
