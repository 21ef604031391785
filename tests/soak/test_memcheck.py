"""--leaks beside memcheck on real programs, which is slow to start them."""
import pytest
from harness import need
from leaks.peers import by_memcheck, by_memwatch, real_commands


@pytest.mark.parametrize("name", ["git", "sqlite3", "python3"])
def test_real_programs(name, tmp_path):
    command = real_commands(tmp_path)[name]
    assert by_memcheck(*command) == by_memwatch(*command)


def test_a_program_that_leaks(tmp_path):
    """sort leaves its list of files to the exit."""
    (tmp_path / "lines").write_text("b\na\n")
    command = need("sort"), tmp_path / "lines"
    assert by_memcheck(*command) == by_memwatch(*command) != (0, 0)
