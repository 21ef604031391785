TESTS += tests/touched/test_ledger tests/touched/test_touched.py
EXTRA_DIST += tests/touched/test_touched.py

check_PROGRAMS += tests/touched/test_ledger tests/touched/grower tests/touched/deny_perf
check_PROGRAMS += tests/touched/try_perf
tests_touched_test_ledger_CFLAGS = $(UNIT_CFLAGS)
tests_touched_test_ledger_LDADD = $(UNIT_LIBS)
tests_touched_deny_perf_LDADD = -lseccomp
