SLACK_TESTS = tests/slack/test_glibc.py
TESTS += $(SLACK_TESTS)
EXTRA_DIST += $(SLACK_TESTS) tests/slack/layouts.py tests/slack/heaps.c

check_PROGRAMS += tests/slack/list_blocks
tests_slack_list_blocks_CFLAGS = $(UNIT_CFLAGS)
tests_slack_list_blocks_LDADD = libmemwatch.a $(DEPS_LIBS)

# The user's flags may not change how the workloads are built.
SLACK_WORKLOADS = tests/slack/heaps tests/slack/heaps-static
check_DATA += $(SLACK_WORKLOADS)
CLEANFILES += $(SLACK_WORKLOADS)
SLACK_CC = $(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -D_GNU_SOURCE -O1 -g -fno-builtin -pthread -o $@ $<

tests/slack/heaps: tests/slack/heaps.c
	$(SLACK_CC)
tests/slack/heaps-static: tests/slack/heaps.c
	$(SLACK_CC) -static -s
