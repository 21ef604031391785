check_PROGRAMS += tests/util/test_util
TESTS += tests/util/test_util
tests_util_test_util_CFLAGS = $(UNIT_CFLAGS)
tests_util_test_util_LDADD = $(UNIT_LIBS)
