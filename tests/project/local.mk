project_tests = tests/project/test_bootstrap.py tests/project/test_manual.py \
	tests/project/test_ci.py tests/project/test_runner.py tests/project/test_structure.py
TESTS += $(project_tests)
EXTRA_DIST += $(project_tests)

check_PROGRAMS += tests/project/hoard tests/project/test_tables
TESTS += tests/project/test_tables
tests_project_test_tables_CFLAGS = $(UNIT_CFLAGS)
tests_project_test_tables_LDADD = $(UNIT_LIBS)
