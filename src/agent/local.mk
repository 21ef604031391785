# The agent runs inside other programs, so it takes none of the flags given for memwatch itself,
# and undoes those that a compiler may have built in.
AGENT_FILES = \
	src/agent/agent.h \
	src/agent/brk.c \
	src/agent/brk_marks.h \
	src/agent/growth.c \
	src/agent/heap.c \
	src/agent/heap.h \
	src/agent/objects.c \
	src/agent/python.c \
	src/agent/python.h \
	src/agent/ring.c \
	src/agent/ring.h \
	src/agent/stack_cache.h \
	src/agent/custom.c \
	src/agent/custom.h \
	src/agent/custom_unwind.c \
	src/agent/shared.h \
	src/agent/thread.c \
	src/agent/unwind.c \
	src/arch/cpu.h \
	src/runtimes/check.h \
	src/runtimes/python/chain.h \
	src/runtimes/python/layout.h \
	src/runtimes/python/lines.h \
	src/runtimes/python/text.h
AGENT_X86_64 = src/agent/x86_64/preserving.S src/agent/x86_64/custom.S src/agent/x86_64/new.S
AGENT_AARCH64 = src/agent/aarch64/preserving.S src/agent/aarch64/custom.S src/agent/aarch64/new.S

AGENT_FLAGS = -std=gnu11 -O2 -g0 -ffreestanding -fPIE -fvisibility=hidden -mgeneral-regs-only \
	-fasynchronous-unwind-tables -fno-stack-protector -fno-sanitize=all -fno-lto \
	-fno-strict-aliasing -fno-jump-tables -fno-common -U_FORTIFY_SOURCE -nostdlib -shared \
	-Wl,-z,defs,-z,norelro,-z,max-page-size=4096,-Bsymbolic,--eh-frame-hdr,--build-id=none
if HOST_X86_64
AGENT_HOST = $(AGENT_X86_64)
AGENT_FLAGS += -fcf-protection=none -mprfchw
else
AGENT_HOST = $(AGENT_AARCH64)
AGENT_FLAGS += -mbranch-protection=none -mno-outline-atomics
endif

src/agent/agent.elf: $(AGENT_FILES) $(AGENT_HOST) src/agent/agent.ld
	$(AM_V_CCLD)$(MKDIR_P) src/agent && $(CC) $(AGENT_FLAGS) $(WARNINGS) -I$(top_srcdir)/src \
		-Wl,-T,$(top_srcdir)/src/agent/agent.ld -o $@ \
		$(addprefix $(top_srcdir)/,$(filter %.c %.S,$(AGENT_FILES) $(AGENT_HOST)))

# The checksum changes the text of the file, so that a compiler cache cannot serve a stale agent.
src/agent/embedded.s: src/agent/embed.S src/agent/agent.elf
	$(AM_V_GEN){ cat $(top_srcdir)/src/agent/embed.S && \
		echo ".set checksum, $$(cksum <src/agent/agent.elf | cut -d' ' -f1)"; } >$@

nodist_libmemwatch_a_SOURCES = src/agent/embedded.s
EXTRA_DIST += $(AGENT_FILES) $(AGENT_X86_64) $(AGENT_AARCH64) src/agent/agent.ld src/agent/embed.S
CLEANFILES += src/agent/agent.elf src/agent/embedded.s
