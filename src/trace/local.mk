libmemwatch_a_SOURCES += \
	src/trace/observer.h \
	src/trace/pages.c src/trace/pages.h \
	src/trace/proc.c src/trace/proc.h
