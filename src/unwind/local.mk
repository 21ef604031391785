libmemwatch_a_SOURCES += \
	src/unwind/code.h \
	src/unwind/cursor.c \
	src/unwind/cursor.h \
	src/unwind/expression.c \
	src/unwind/expression.h \
	src/unwind/follow.c \
	src/unwind/follow.h \
	src/unwind/image.c \
	src/unwind/image.h \
	src/unwind/modules.c \
	src/unwind/pc_info.c \
	src/unwind/pc_info.h \
	src/unwind/row.c \
	src/unwind/row.h \
	src/unwind/rule.h \
	src/unwind/scripts.c \
	src/unwind/scripts.h \
	src/unwind/sigframe.c \
	src/unwind/sigframe.h \
	src/unwind/state.h \
	src/unwind/variables.c \
	src/unwind/variables.h \
	src/unwind/whole.c \
	src/unwind/whole.h \
	src/unwind/walk.c \
	src/unwind/walk.h
