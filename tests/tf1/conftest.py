import pytest

from inscope._cli import main


@pytest.fixture
def run(capsys):
    """Runs the `inscope` command, and gives its status, output and errors."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
