check_PROGRAMS += tests/stops/opener tests/stops/crowd tests/stops/starts \
	tests/stops/test_counter_error tests/stops/test_smaps tests/stops/test_spare_cpu
tests_stops_opener_LDADD = -lseccomp
tests_stops_test_counter_error_CFLAGS = $(UNIT_CFLAGS)
tests_stops_test_counter_error_LDADD = $(UNIT_LIBS)
tests_stops_test_smaps_CFLAGS = $(UNIT_CFLAGS)
tests_stops_test_smaps_LDADD = $(UNIT_LIBS)
tests_stops_test_spare_cpu_CFLAGS = $(UNIT_CFLAGS)
tests_stops_test_spare_cpu_LDADD = $(UNIT_LIBS)

STOPS_TESTS = tests/stops/test_cpu_quota.py \
	tests/stops/test_many_threads.py tests/stops/test_passed_mprotect.py \
	tests/stops/test_starts.py
TESTS += tests/stops/test_counter_error tests/stops/test_smaps tests/stops/test_spare_cpu \
	$(STOPS_TESTS)
EXTRA_DIST += $(STOPS_TESTS)
