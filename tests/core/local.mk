CORE_RIG = tests/core/rig.c tests/core/rig.h

check_PROGRAMS += tests/core/test_blocks
TESTS += tests/core/test_blocks
tests_core_test_blocks_SOURCES = tests/core/test_blocks.c $(CORE_RIG)
tests_core_test_blocks_CFLAGS = $(UNIT_CFLAGS)
tests_core_test_blocks_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/core/test_mappings
TESTS += tests/core/test_mappings
tests_core_test_mappings_SOURCES = tests/core/test_mappings.c $(CORE_RIG)
tests_core_test_mappings_CFLAGS = $(UNIT_CFLAGS)
tests_core_test_mappings_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/core/test_model
TESTS += tests/core/test_model
tests_core_test_model_SOURCES = tests/core/test_model.c $(CORE_RIG)
tests_core_test_model_CFLAGS = $(UNIT_CFLAGS)
tests_core_test_model_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/core/test_samples
TESTS += tests/core/test_samples
tests_core_test_samples_SOURCES = tests/core/test_samples.c $(CORE_RIG)
tests_core_test_samples_CFLAGS = $(UNIT_CFLAGS)
tests_core_test_samples_LDADD = $(UNIT_LIBS)
