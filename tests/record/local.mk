check_PROGRAMS += tests/record/worker
tests_record_worker_CFLAGS = $(AM_CFLAGS) -g -fno-optimize-sibling-calls

check_PROGRAMS += tests/record/test_format
TESTS += tests/record/test_format
tests_record_test_format_CFLAGS = $(UNIT_CFLAGS)
tests_record_test_format_LDADD = $(UNIT_LIBS)

RECORD_TESTS = tests/record/test_log.py tests/record/test_merge.py tests/record/test_record.py
TESTS += $(RECORD_TESTS)
EXTRA_DIST += $(RECORD_TESTS) tests/record/fixtures/v1-x86_64.rec tests/record/fixtures/v1-aarch64.rec
