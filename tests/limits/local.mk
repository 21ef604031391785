check_PROGRAMS += tests/limits/contain tests/limits/hog

LIMITS_TESTS = \
	tests/limits/test_alone_machine.py \
	tests/limits/test_cgroup_metric.py \
	tests/limits/test_oom.py \
	tests/limits/test_process_limits.py
TESTS += $(LIMITS_TESTS)
EXTRA_DIST += $(LIMITS_TESTS) tests/limits/limiting.py

check_PROGRAMS += tests/limits/test_old_kills
TESTS += tests/limits/test_old_kills
tests_limits_test_old_kills_SOURCES = tests/limits/test_old_kills.c tests/report/run.c
tests_limits_test_old_kills_CFLAGS = $(UNIT_CFLAGS)
tests_limits_test_old_kills_LDADD = $(UNIT_LIBS)
