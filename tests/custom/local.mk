custom_units = tests/custom/test_patch tests/custom/test_patch_libraries tests/custom/test_spec \
	tests/custom/test_calls tests/custom/test_record
custom_scripts = \
	tests/custom/test_arguments.py \
	tests/custom/test_contrib.py \
	tests/custom/test_figures.py \
	tests/custom/test_harmless.py \
	tests/custom/test_matching.py
check_PROGRAMS += $(custom_units)
TESTS += $(custom_units) $(custom_scripts)

tests_custom_test_calls_CFLAGS = $(UNIT_CFLAGS)
tests_custom_test_calls_LDADD = $(UNIT_LIBS)
tests_custom_test_patch_CFLAGS = $(UNIT_CFLAGS)
tests_custom_test_patch_LDADD = $(UNIT_LIBS)
tests_custom_test_patch_libraries_CFLAGS = $(UNIT_CFLAGS)
tests_custom_test_patch_libraries_LDADD = $(UNIT_LIBS)
tests_custom_test_record_CFLAGS = $(UNIT_CFLAGS)
tests_custom_test_record_LDADD = $(UNIT_LIBS)
tests_custom_test_spec_CFLAGS = $(UNIT_CFLAGS)
tests_custom_test_spec_LDADD = $(UNIT_LIBS)

# How a program is compiled is what these tests are about, so the user's flags are left out.
# NAME.VARIANT is programs/NAME.c or .cc, built with custom_flags_VARIANT.
custom_c = pool.O2 arenas.O2 libraries.O2 plugin.so clones.O2 clones.bare moved.O2 moved.O0 \
	conventions.O2 conventions.O0 conventions.bare conventions.guarded conventions.static
custom_cxx = throws.O2 throws.O0 throws.bare throws.guarded throws.own_unwinder throws.static \
	objects.O2 objects.O0 shapes.O2 shapes.O0 shapes.type_units
custom_flags_O2 = -g -O2
custom_flags_O0 = -g -O0
custom_flags_bare = -O2
custom_flags_type_units = -g -O0 -fdebug-types-section
custom_flags_so = -g -O2 -fPIC -shared
custom_flags_static = -g -O2 -static
custom_flags_own_unwinder = -g -O2 -static-libgcc -static-libstdc++
if HOST_X86_64
custom_flags_guarded = -g -O2 -fcf-protection
else
custom_flags_guarded = -g -O2 -mbranch-protection=standard
endif

custom_sources = $(top_srcdir)/tests/custom/programs
custom_c_programs = $(addprefix tests/custom/,$(custom_c))
custom_cxx_programs = $(addprefix tests/custom/,$(custom_cxx))
custom_arguments = $(custom_flags_$(subst .,,$(suffix $@))) -D_GNU_SOURCE -pthread -o $@ \
	$(custom_sources)/$(basename $(@F))
check_DATA += $(custom_c_programs) $(custom_cxx_programs)
CLEANFILES += $(custom_c_programs) $(custom_cxx_programs)

$(custom_c_programs): $(wildcard $(custom_sources)/*.[ch])
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(custom_arguments).c -ldl
$(custom_cxx_programs): $(wildcard $(custom_sources)/*.cc $(custom_sources)/*.h)
	$(AM_V_CXXLD)$(MKDIR_P) $(@D) && $(CXX) -std=gnu++17 $(custom_arguments).cc

allocatorsdir = $(pkgdatadir)/allocators
dist_allocators_DATA = \
	contrib/allocators/apr \
	contrib/allocators/boehm-gc \
	contrib/allocators/cpython \
	contrib/allocators/cpython-pgo \
	contrib/allocators/lua

EXTRA_DIST += $(custom_scripts) contrib/compat/uftrace_allocs \
	tests/custom/named.py \
	tests/custom/programs/arenas.c \
	tests/custom/programs/clones.c \
	tests/custom/programs/conventions.c \
	tests/custom/programs/ledger.h \
	tests/custom/programs/libraries.c \
	tests/custom/programs/moved.c \
	tests/custom/programs/objects.cc \
	tests/custom/programs/plugin.c \
	tests/custom/programs/pool.c \
	tests/custom/programs/shapes.cc \
	tests/custom/programs/throws.cc
