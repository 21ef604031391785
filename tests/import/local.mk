import_tests = \
	tests/import/test_compat.py \
	tests/import/test_files.py \
	tests/import/test_heap_files.py \
	tests/import/test_real_strace.py \
	tests/import/test_strace.py
TESTS += $(import_tests)
EXTRA_DIST += $(import_tests) tests/import/samples.py

check_PROGRAMS += tests/import/mapper
tests_import_mapper_CFLAGS = $(AM_CFLAGS) -fno-optimize-sibling-calls

EXTRA_DIST += \
	contrib/compat/allocgrind \
	contrib/compat/chattyparser \
	contrib/compat/memdump \
	contrib/compat/memwatch_compat.py \
	contrib/compat/memwatch_plot.py \
	contrib/compat/parse_strace

include tests/fuzz/local.mk
