libmemwatch_a_SOURCES += \
	src/import/limits.h \
	src/import/open.h \
	src/import/stream.c src/import/stream.h
