libmemwatch_a_SOURCES += \
	src/inspect/contents.h \
	src/inspect/progress.h \
	src/inspect/range.h
