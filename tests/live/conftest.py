from tests.live.control_plane import control_plane, shared_control_plane  # noqa: F401
