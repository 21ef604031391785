churn_python_tests = tests/churn/test_fuse.py tests/churn/test_release.py tests/churn/test_week.py \
	tests/churn/test_debug_gaps.py tests/churn/test_finding_malloc.py
TESTS += $(churn_python_tests)
EXTRA_DIST += $(churn_python_tests)

check_PROGRAMS += tests/churn/week
tests_churn_week_CFLAGS = $(UNIT_CFLAGS)
tests_churn_week_LDADD = $(UNIT_LIBS)

# Built as the tests need, whatever CFLAGS says.
churn_compile = $(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -D_GNU_SOURCE -pthread -O2 -g -fno-builtin -o $@ $<
churn_programs = tests/churn/ballast tests/churn/ballast-other tests/churn/unmounts \
	tests/churn/tail_malloc.so tests/churn/ballast-small
EXTRA_DIST += tests/churn/ballast.c tests/churn/unmounts.c tests/churn/tail_malloc.c
check_DATA += $(churn_programs)
CLEANFILES += $(churn_programs)

tests/churn/ballast: tests/churn/ballast.c
	$(churn_compile) -Wl,--build-id
tests/churn/ballast-other: tests/churn/ballast.c
	$(churn_compile) -Wl,--build-id -DTAKE=take_other
tests/churn/ballast-small: tests/churn/ballast.c
	$(churn_compile) -Wl,--build-id -DBALLAST_BYTES=1
tests/churn/unmounts: tests/churn/unmounts.c
	$(churn_compile) -ldl
tests/churn/tail_malloc.so: tests/churn/tail_malloc.c
	$(churn_compile) -fPIC -shared -s
