project_tests = tests/project/test_bootstrap.py tests/project/test_manual.py \
	tests/project/test_ci.py tests/project/test_runner.py
TESTS += $(project_tests)
EXTRA_DIST += $(project_tests)

check_PROGRAMS += tests/project/hoard
