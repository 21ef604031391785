fuzz_sources = tests/fuzz/core_file.c \
	tests/fuzz/files.c tests/fuzz/ring.c tests/fuzz/targets.c tests/fuzz/targets.h \
	tests/fuzz/texts.c tests/fuzz/heap.c

check_PROGRAMS += tests/fuzz/replay
tests_fuzz_replay_SOURCES = tests/fuzz/replay.c $(fuzz_sources)
tests_fuzz_replay_CFLAGS = $(UNIT_CFLAGS) $(WARNINGS)
tests_fuzz_replay_LDADD = libmemwatch.a $(DEPS_LIBS)

EXTRA_PROGRAMS += tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = tests/fuzz/libfuzzer.c $(fuzz_sources)
tests_fuzz_fuzzer_CFLAGS = $(UNIT_CFLAGS) -fsanitize=fuzzer
tests_fuzz_fuzzer_LDADD = libmemwatch.a $(DEPS_LIBS)

TESTS += tests/fuzz/test_corpus.py
EXTRA_DIST += tests/fuzz/corpus.py tests/fuzz/run tests/fuzz/test_corpus.py

# Needs clang and its libFuzzer. For one target: make fuzz FUZZ_TARGETS=strace FUZZ_SECONDS=600
FUZZ_SECONDS = 60
FUZZ_TARGETS =
fuzz: all
	@PYTHON='$(PYTHON)' $(srcdir)/tests/fuzz/run $(FUZZ_SECONDS) $(FUZZ_TARGETS)
.PHONY: fuzz
