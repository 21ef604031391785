TESTS += tests/threads/test_threads.py
EXTRA_DIST += tests/threads/test_threads.py

check_PROGRAMS += tests/threads/spawner

if HAVE_MUSL
check_DATA += tests/threads/spawner-musl
CLEANFILES += tests/threads/spawner-musl
tests/threads/spawner-musl: tests/threads/spawner.c
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(MUSL_GCC) -D_GNU_SOURCE -O2 -g -o $@ $<
endif
