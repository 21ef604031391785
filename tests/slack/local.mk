SLACK_TESTS = tests/slack/test_allocators.py tests/slack/test_glibc.py tests/slack/test_slack.py
TESTS += $(SLACK_TESTS)
EXTRA_DIST += $(SLACK_TESTS) tests/slack/layouts.py tests/slack/extents.c tests/slack/heaps.c \
	tests/slack/keeper.c tests/slack/pool.c

check_PROGRAMS += tests/slack/list_blocks
tests_slack_list_blocks_CFLAGS = $(UNIT_CFLAGS)
tests_slack_list_blocks_LDADD = libmemwatch.a $(DEPS_LIBS)

# The user's flags may not change how the workloads are built.
SLACK_WORKLOADS = tests/slack/heaps tests/slack/heaps-static tests/slack/keeper
if HAVE_JEMALLOC
SLACK_WORKLOADS += tests/slack/extents tests/slack/extents-stripped
endif
if HAVE_TCMALLOC
SLACK_WORKLOADS += tests/slack/keeper-tcmalloc-stripped
endif
if HAVE_MUSL
SLACK_WORKLOADS += tests/slack/keeper-musl tests/slack/keeper-musl-stripped
endif
check_DATA += $(SLACK_WORKLOADS)
CLEANFILES += $(SLACK_WORKLOADS) tests/slack/heaps-2.28
SLACK_FLAGS = -D_GNU_SOURCE -O1 -g -fno-builtin -pthread -o $@ $<
SLACK_CC = $(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(SLACK_FLAGS)
SLACK_MUSL = $(AM_V_CCLD)$(MKDIR_P) $(@D) && $(MUSL_GCC) $(SLACK_FLAGS) '-Dmalloc_trim=(void)'

tests/slack/heaps: tests/slack/heaps.c
	$(SLACK_CC)
tests/slack/heaps-static: tests/slack/heaps.c
	$(SLACK_CC) -static -s
tests/slack/extents: tests/slack/extents.c
	$(SLACK_CC) -ljemalloc
tests/slack/extents-stripped: tests/slack/extents.c
	$(SLACK_CC) -s -l:libjemalloc_pic.a -lm
tests/slack/keeper: tests/slack/keeper.c
	$(SLACK_CC)
tests/slack/keeper-tcmalloc-stripped: tests/slack/keeper.c
	$(SLACK_CC) -s -l:libtcmalloc_minimal.a -lstdc++ -lm
tests/slack/keeper-musl: tests/slack/keeper.c
	$(SLACK_MUSL)
tests/slack/keeper-musl-stripped: tests/slack/keeper.c
	$(SLACK_MUSL) -static -s
