"""An EINTR that a stop caused is taken back, and one that belongs to a signal never is."""
import pytest

from harness.stacks import run_tool

OUTCOMES = {
    "no-signal": "epoll_pwait event 0",
    "earlier": "epoll_pwait event 1",
    "returning": "none EINTR 1",
    "returning-from-alternate-stack": "none EINTR 1",
    "caught": "epoll_pwait EINTR 1",
    "ignored": "epoll_pwait event 0",
    "pending": "epoll_pwait EINTR 1",
    "pending-only-in-call": "epoll_pwait EINTR 1",
    "pending-blocked": "epoll_pwait event 0",
    "pending-ignored": "epoll_pwait event 0",
    "late-only-in-call": "epoll_pwait EINTR 1",
}


@pytest.mark.parametrize("scene", OUTCOMES)
def test_stopped_wait_ends_as_it_would_have(scene):
    assert run_tool("restart", scene) == [OUTCOMES[scene]]
