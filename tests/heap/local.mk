HEAP_TESTS = \
	tests/heap/test_attach.py \
	tests/heap/test_breaks.py \
	tests/heap/test_corners.py \
	tests/heap/test_exact.py \
	tests/heap/test_growth.py \
	tests/heap/test_harmless.py \
	tests/heap/test_older.py \
	tests/heap/test_order.py \
	tests/heap/test_peers.py \
	tests/heap/test_sample.py \
	tests/heap/test_shadow_stack.py \
	tests/heap/test_stacks.py
TESTS += $(HEAP_TESTS)
check_PROGRAMS += tests/heap/corners
tests_heap_corners_LDADD = -lseccomp
EXTRA_DIST += $(HEAP_TESTS) tests/heap/family.c tests/heap/operators.cpp tests/heap/paths.c \
	tests/heap/plugin.c tests/heap/scenes.c tests/heap/server.c tests/heap/tally.h \
	tests/heap/vectors.rs tests/heap/order.pml tests/heap/own_malloc.c tests/heap/shim.c \
	tests/heap/turnover.c tests/heap/room.c tests/heap/calls_first.c tests/heap/pass_on.c \
	tests/heap/alarmed_execs.c tests/heap/killed_starts.c tests/heap/moving_realloc.c \
	tests/heap/breaks.c

check_PROGRAMS += tests/heap/test_detour tests/heap/test_ring
TESTS += tests/heap/test_detour tests/heap/test_ring
if !HOST_AARCH64
check_PROGRAMS += tests/heap/test_shortcut
TESTS += tests/heap/test_shortcut
endif
tests_heap_test_shortcut_CFLAGS = $(UNIT_CFLAGS)
tests_heap_test_shortcut_LDADD = $(UNIT_LIBS)
tests_heap_test_detour_CFLAGS = $(UNIT_CFLAGS)
tests_heap_test_detour_LDADD = $(UNIT_LIBS)
tests_heap_test_ring_CFLAGS = $(UNIT_CFLAGS)
tests_heap_test_ring_LDADD = $(UNIT_LIBS)

# The workloads are built in many ways, none of which the user's flags may change.
HEAP_WORKLOADS = \
	tests/heap/family tests/heap/family-static tests/heap/family-static-pie \
	tests/heap/family-stripped tests/heap/operators tests/heap/operators-static \
	tests/heap/paths tests/heap/scenes tests/heap/server tests/heap/plugin-a.so \
	tests/heap/plugin-b.so tests/heap/own-malloc tests/heap/shim tests/heap/turnover \
	tests/heap/turnover-static tests/heap/room tests/heap/calls-first tests/heap/pass-on \
	tests/heap/alarmed-execs tests/heap/killed-starts tests/heap/moving-realloc.so tests/heap/breaks
if HAVE_MUSL
HEAP_WORKLOADS += tests/heap/turnover-musl tests/heap/pass-on-musl
HEAP_WORKLOADS += tests/heap/family-musl tests/heap/family-musl-static
endif
if HAVE_JEMALLOC
HEAP_WORKLOADS += tests/heap/family-jemalloc tests/heap/operators-jemalloc-static \
	tests/heap/family-jemalloc-static tests/heap/family-jemalloc-stripped
endif
if HAVE_TCMALLOC
HEAP_WORKLOADS += tests/heap/family-tcmalloc tests/heap/operators-tcmalloc-static \
	tests/heap/family-tcmalloc-static
endif
if HAVE_RUSTC
HEAP_WORKLOADS += tests/heap/vectors
endif
check_DATA += $(HEAP_WORKLOADS)
CLEANFILES += $(HEAP_WORKLOADS)

HEAP_FLAGS = -D_GNU_SOURCE -O2 -g -pthread
if HOST_AARCH64
HEAP_FLAGS += -mbranch-protection=standard
else
HEAP_FLAGS += -fcf-protection
endif
HEAP_LINK = $(if $(findstring static-pie,$@),-fPIE -static-pie,\
		$(if $(findstring static,$@)$(findstring stripped,$@),-static)) \
	$(if $(findstring stripped,$@),-s) \
	$(if $(findstring jemalloc,$@),-ljemalloc -lm) \
	$(if $(findstring tcmalloc,$@),-ltcmalloc_minimal -lstdc++ -lm)
HEAP_BUILD = $(AM_V_CCLD)$(MKDIR_P) tests/heap && $(if $(findstring musl,$@),$(MUSL_GCC),\
	$(if $(findstring operators,$@),$(CXX) -std=gnu++17,$(CC))) \
	$(HEAP_FLAGS) -o $@ $< $(HEAP_LINK)

$(filter tests/heap/family%,$(HEAP_WORKLOADS)): tests/heap/family.c tests/heap/tally.h
	$(HEAP_BUILD)
$(filter tests/heap/operators%,$(HEAP_WORKLOADS)): tests/heap/operators.cpp tests/heap/tally.h
	$(HEAP_BUILD)
tests/heap/own-malloc: tests/heap/own_malloc.c tests/heap/tally.h
	$(HEAP_BUILD) -fno-builtin
tests/heap/shim: tests/heap/shim.c tests/heap/tally.h
	$(HEAP_BUILD) -fno-builtin
$(filter tests/heap/turnover%,$(HEAP_WORKLOADS)): tests/heap/turnover.c tests/heap/tally.h
	$(HEAP_BUILD)
tests/heap/room: tests/heap/room.c tests/heap/tally.h src/agent/shared.h
	$(HEAP_BUILD) -I$(top_srcdir)/src
tests/heap/calls-first: tests/heap/calls_first.c tests/heap/tally.h
	$(HEAP_BUILD)
$(filter tests/heap/pass-on%,$(HEAP_WORKLOADS)): tests/heap/pass_on.c
	$(HEAP_BUILD)
tests/heap/alarmed-execs: tests/heap/alarmed_execs.c tests/heap/tally.h
	$(HEAP_BUILD)
tests/heap/moving-realloc.so: tests/heap/moving_realloc.c
	$(HEAP_BUILD) -shared -fPIC -fno-builtin
tests/heap/killed-starts: tests/heap/killed_starts.c tests/heap/tally.h
	$(HEAP_BUILD)
tests/heap/breaks: tests/heap/breaks.c tests/heap/tally.h
	$(HEAP_BUILD)
tests/heap/paths: tests/heap/paths.c tests/heap/tally.h
	$(HEAP_BUILD)
tests/heap/scenes: tests/heap/scenes.c tests/heap/tally.h
	$(HEAP_BUILD) -ldl
tests/heap/server: tests/heap/server.c tests/heap/tally.h
	$(HEAP_BUILD)
tests/heap/plugin-a.so: tests/heap/plugin.c tests/heap/tally.h
	$(HEAP_BUILD) -shared -fPIC -DLEAKER=leak_a
tests/heap/plugin-b.so: tests/heap/plugin.c tests/heap/tally.h
	$(HEAP_BUILD) -shared -fPIC -DLEAKER=leak_b -DLOCAL_BYTES=64
tests/heap/vectors: tests/heap/vectors.rs
	$(AM_V_GEN)$(MKDIR_P) tests/heap && MAKEFLAGS= $(RUSTC) -O -g -o $@ $<
