# A test is a cmocka program or a pytest file. Both are listed in TESTS.
# Automake's own harness would count files; tests/run.py counts the test cases in them.
check-TESTS: $(TESTS)
	@$(PYTHON) -B $(srcdir)/tests/run.py $(TESTS)

# For running the tests on another machine than the one that builds them.
test-programs: all
	@$(MAKE) $(AM_MAKEFLAGS) $(check_LIBRARIES) $(check_PROGRAMS) $(check_SCRIPTS) $(check_DATA)
list-tests:
	@printf '%s\n' $(TESTS)
.PHONY: test-programs list-tests

EXTRA_DIST += tests/cgroups.py tests/conftest.py tests/harness.py tests/run.py tests/.clang-tidy
