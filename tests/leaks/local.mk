LEAKS_TESTS = \
	tests/leaks/test_attach.py \
	tests/leaks/test_copies.py \
	tests/leaks/test_exit.py \
	tests/leaks/test_gate.py \
	tests/leaks/test_names.py \
	tests/leaks/test_peers.py
TESTS += $(LEAKS_TESTS)
EXTRA_DIST += $(LEAKS_TESTS) tests/leaks/endings.c tests/leaks/fates.py tests/leaks/peers.py tests/leaks/plugin.c \
	tests/leaks/service.c tests/leaks/shapes.c tests/leaks/sites.h tests/leaks/event_loop.c \
	tests/leaks/tangle.c

check_PROGRAMS += tests/leaks/test_scans
TESTS += tests/leaks/test_scans
tests_leaks_test_scans_SOURCES = tests/leaks/test_scans.c $(CORE_RIG)
tests_leaks_test_scans_CFLAGS = $(UNIT_CFLAGS)
tests_leaks_test_scans_LDADD = $(UNIT_LIBS)

# Where a pointer lies depends on the compiler's flags, so the user's are left out.
LEAKS_WORKLOADS = tests/leaks/shapes tests/leaks/shapes-static tests/leaks/endings \
	tests/leaks/endings-static tests/leaks/event_loop tests/leaks/service tests/leaks/plugin.so \
	tests/leaks/tangle
if HAVE_MUSL
LEAKS_WORKLOADS += tests/leaks/shapes-musl tests/leaks/shapes-musl-static tests/leaks/endings-musl \
	tests/leaks/plugin-musl.so
endif
if HAVE_JEMALLOC
LEAKS_WORKLOADS += tests/leaks/shapes-jemalloc-static
endif
check_DATA += $(LEAKS_WORKLOADS)
CLEANFILES += $(LEAKS_WORKLOADS)

LEAKS_BUILD = $(AM_V_CCLD)$(MKDIR_P) tests/leaks && $(if $(findstring musl,$@),$(MUSL_GCC),$(CC)) \
	-D_GNU_SOURCE -O2 -g -pthread -o $@ $< $(if $(findstring static,$@),-static) \
	$(if $(findstring jemalloc,$@),-ljemalloc -lm)

$(filter tests/leaks/shapes%,$(LEAKS_WORKLOADS)): tests/leaks/shapes.c tests/leaks/sites.h
	$(LEAKS_BUILD)
# Lazy binding saves registers below the part of the stack that scrub() wipes, where LSan finds them.
$(filter tests/leaks/endings%,$(LEAKS_WORKLOADS)): tests/leaks/endings.c tests/leaks/sites.h
	$(LEAKS_BUILD) -ldl -Wl,-z,now
tests/leaks/event_loop: tests/leaks/event_loop.c tests/leaks/sites.h
	$(LEAKS_BUILD)
tests/leaks/service: tests/leaks/service.c tests/leaks/sites.h
	$(LEAKS_BUILD)
tests/leaks/tangle: tests/leaks/tangle.c tests/leaks/sites.h
	$(LEAKS_BUILD)
$(filter %.so,$(LEAKS_WORKLOADS)): tests/leaks/plugin.c
	$(LEAKS_BUILD) -shared -fPIC

EXTRA_DIST += tests/leaks/journal.rs
