check_PROGRAMS += tests/memfiles/files

# The user's flags may not change these: a sanitizer would replace malloc.
ARENA_WORKLOADS = tests/memfiles/arenas tests/memfiles/arenas-stripped
check_DATA += $(ARENA_WORKLOADS)
CLEANFILES += $(ARENA_WORKLOADS)
$(ARENA_WORKLOADS): tests/memfiles/arenas.c tests/launch/workload.h
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -D_GNU_SOURCE -O1 -g -pthread -fno-builtin -o $@ $< \
		$(if $(findstring stripped,$@),-static -s)

MEMFILES_TESTS = \
	tests/memfiles/test_arenas.py \
	tests/memfiles/test_memfiles.py
TESTS += $(MEMFILES_TESTS)
EXTRA_DIST += $(MEMFILES_TESTS) tests/memfiles/arenas.c
