libmemwatch_a_SOURCES += \
	src/stack/code.h \
	src/stack/cursor.c src/stack/cursor.h \
	src/stack/demangle.c \
	src/stack/expression.c src/stack/expression.h \
	src/stack/file.c src/stack/file.h \
	src/stack/follow.c src/stack/follow.h \
	src/stack/golang.c src/stack/golang.h \
	src/stack/image.c src/stack/image.h \
	src/stack/lines.c src/stack/lines.h \
	src/stack/minidebug.c src/stack/minidebug.h \
	src/stack/module.c src/stack/module.h \
	src/stack/mounts.c src/stack/mounts.h \
	src/stack/perfmap.c src/stack/perfmap.h \
	src/stack/place.c src/stack/place.h \
	src/stack/recover.c src/stack/recover.h \
	src/stack/resolve.c \
	src/stack/rule.h \
	src/stack/sigframe.c src/stack/sigframe.h \
	src/stack/spans.c src/stack/spans.h \
	src/stack/symbols.c src/stack/symbols.h \
	src/stack/view.c src/stack/view.h \
	src/stack/walk.c src/stack/walk.h
