import pytest

from tests.live.control_plane import control_plane, shared_control_plane  # noqa: F401

pytest.register_assert_rewrite("tests.live.harness")


@pytest.fixture(scope="session")
def token(shared_control_plane):  # noqa: F811
    from tests.live.harness import grant_shipped_role

    return grant_shipped_role(shared_control_plane)


@pytest.fixture
def live(control_plane, token, tmp_path):  # noqa: F811
    from tests.live.harness import Live
    from tests.live.proxy import running_proxy

    with running_proxy(control_plane) as proxy:
        live = Live(control_plane, proxy, token, tmp_path)
        yield live
        for replica in live.replicas:
            replica.kill()
            print(replica.log_file.read_text())
    control_plane.delete("ConfigMap", None, "fumarole")
    live.check_invariants()
