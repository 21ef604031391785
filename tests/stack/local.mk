stack_unit_tests = tests/stack/test_names tests/stack/test_rules tests/stack/test_modules \
	tests/stack/test_addresses
stack_python_tests = tests/stack/test_shapes.py tests/stack/test_files.py \
	tests/stack/test_runtimes.py
TESTS += $(stack_unit_tests) $(stack_python_tests)
EXTRA_DIST += $(stack_python_tests) tests/stack/kept.py tests/stack/keep.h tests/stack/rig.h \
	tests/stack/hoard.go tests/stack/Hoard.java

check_PROGRAMS += $(stack_unit_tests)
tests_stack_test_addresses_CFLAGS = $(UNIT_CFLAGS)
tests_stack_test_addresses_LDADD = $(UNIT_LIBS) -ldl
tests_stack_test_names_CFLAGS = $(UNIT_CFLAGS)
tests_stack_test_names_LDADD = $(UNIT_LIBS)
tests_stack_test_rules_CFLAGS = $(UNIT_CFLAGS)
tests_stack_test_rules_LDADD = $(UNIT_LIBS)
tests_stack_test_modules_CFLAGS = $(UNIT_CFLAGS)
tests_stack_test_modules_LDADD = $(UNIT_LIBS)

# The traced programs are built as their tests need, whatever CFLAGS says.
stack_compile = $(AM_V_CCLD)$(MKDIR_P) $(@D) && $(stack_cc) -D_GNU_SOURCE -pthread -O2 -g \
	-fomit-frame-pointer -o $@ $<
stack_cc = $(CC)
stack_no_tables = -fno-asynchronous-unwind-tables -fno-unwind-tables
stack_programs = tests/stack/shapes tests/stack/shapes-static tests/stack/shapes-debug-frame \
	tests/stack/shapes-linked tests/stack/shapes-stripped tests/stack/shapes.debug \
	tests/stack/shapes-no-id tests/stack/shapes-no-id.debug tests/stack/host tests/stack/jit \
	tests/stack/plugin-a.so tests/stack/plugin-b.so tests/stack/names
EXTRA_DIST += tests/stack/shapes.c tests/stack/narrow.c tests/stack/host.c tests/stack/jit.c \
	tests/stack/plugin.c tests/stack/names.cpp
check_DATA += $(stack_programs)
CLEANFILES += $(stack_programs)

tests/stack/shapes: tests/stack/shapes.c tests/stack/keep.h
	$(stack_compile) -fPIE -pie -Wl,--build-id
tests/stack/shapes-static: tests/stack/shapes.c tests/stack/keep.h
	$(stack_compile) -static
tests/stack/shapes-debug-frame: tests/stack/shapes.c tests/stack/keep.h
	$(stack_compile) $(stack_no_tables) -gz
tests/stack/shapes.debug: tests/stack/shapes
	$(AM_V_GEN)$(OBJCOPY) --only-keep-debug $< $@
tests/stack/shapes-stripped: tests/stack/shapes
	$(AM_V_GEN)$(OBJCOPY) --strip-all $< $@
tests/stack/shapes-linked: tests/stack/shapes.debug
	$(AM_V_GEN)$(OBJCOPY) --strip-all --add-gnu-debuglink=$< tests/stack/shapes $@
tests/stack/shapes-no-id.debug: tests/stack/shapes.c tests/stack/keep.h
	$(stack_compile) -Wl,--build-id=none
tests/stack/shapes-no-id: tests/stack/shapes-no-id.debug
	$(AM_V_GEN)$(OBJCOPY) --strip-all --add-gnu-debuglink=$< $< $@
tests/stack/host: tests/stack/host.c tests/stack/keep.h
	$(stack_compile) -ldl
tests/stack/jit: tests/stack/jit.c tests/stack/keep.h
	$(stack_compile) $(stack_jit_flags)
# Both ask for one address; left to itself, the loader may find the first one's hole too small.
stack_plugin_flags = -fPIC -shared -Wl,--build-id -Wl,-Ttext-segment=0x3000000000
tests/stack/plugin-a.so: tests/stack/plugin.c tests/stack/keep.h
	$(stack_compile) $(stack_plugin_flags) -DLEAK=leak_a
tests/stack/plugin-b.so: tests/stack/plugin.c tests/stack/keep.h
	$(stack_compile) $(stack_plugin_flags) -DLEAK=leak_b
tests/stack/names: stack_cc = $(CXX)
tests/stack/names: tests/stack/names.cpp tests/stack/keep.h
	$(stack_compile)

if HOST_AARCH64
stack_programs += tests/stack/shapes-signed
stack_jit_flags = -fno-omit-frame-pointer
endif
tests/stack/shapes-signed: tests/stack/shapes.c tests/stack/keep.h
	$(stack_compile) -mbranch-protection=standard

if HOST_X86_64
stack_programs += tests/stack/shapes-bare tests/stack/shapes-chained tests/stack/narrow
endif
tests/stack/shapes-bare: tests/stack/shapes.c tests/stack/keep.h
	$(stack_compile) $(stack_no_tables) -g0
tests/stack/shapes-chained: tests/stack/shapes.c tests/stack/keep.h
	$(stack_compile) $(stack_no_tables) -g0 -fno-omit-frame-pointer
tests/stack/narrow: tests/stack/narrow.c
	$(stack_compile) -m32 -static -nostdlib -fno-stack-protector -Wl,-e,begin

if HAVE_MUSL
stack_programs += tests/stack/shapes-musl
endif
tests/stack/shapes-musl: stack_cc = $(MUSL_GCC)
tests/stack/shapes-musl: tests/stack/shapes.c tests/stack/keep.h
	$(stack_compile) -static
