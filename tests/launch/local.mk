check_PROGRAMS += tests/launch/random_maps tests/launch/resident tests/launch/behave
check_PROGRAMS += tests/launch/crashing_init
tests_launch_behave_LDADD = -lseccomp

check_DATA += tests/launch/hasty
CLEANFILES += tests/launch/hasty
tests/launch/hasty: tests/launch/hasty.c
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -D_GNU_SOURCE -O2 -fno-stack-protector -static \
		-nostartfiles -Wl,-e,start -o $@ $<

if HOST_X86_64
check_DATA += tests/launch/narrow
CLEANFILES += tests/launch/narrow
tests/launch/narrow: tests/launch/narrow.S
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -m32 -nostdlib -static -o $@ $<
endif

LAUNCH_TESTS = \
	tests/launch/test_accounting.py \
	tests/launch/test_crashing_init.py \
	tests/launch/test_faults.py \
	tests/launch/test_harmless.py \
	tests/launch/test_mistakes.py \
	tests/launch/test_real_programs.py \
	tests/launch/test_signals.py \
	tests/launch/test_usage.py
TESTS += $(LAUNCH_TESTS)
EXTRA_DIST += $(LAUNCH_TESTS) tests/launch/hasty.c tests/launch/narrow.S tests/launch/workload.h
EXTRA_DIST += tests/shell.py
