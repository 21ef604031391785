libmemwatch_a_SOURCES += \
	src/symbols/code.h \
	src/symbols/demangle.c \
	src/symbols/file.c \
	src/symbols/file.h \
	src/symbols/lines.c \
	src/symbols/lines.h \
	src/symbols/minidebug.c \
	src/symbols/minidebug.h \
	src/symbols/module.c \
	src/symbols/module.h \
	src/symbols/mounts.c \
	src/symbols/mounts.h \
	src/symbols/perfmap.c \
	src/symbols/perfmap.h \
	src/symbols/recover.c \
	src/symbols/recover.h \
	src/symbols/resolve.c \
	src/symbols/spans.c \
	src/symbols/spans.h \
	src/symbols/symbols.c \
	src/symbols/symbols.h \
	src/symbols/view.c \
	src/symbols/view.h
