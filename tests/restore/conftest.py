from tests.team.conftest import ann, private  # noqa: F401
