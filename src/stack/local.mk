libmemwatch_a_SOURCES += \
	src/stack/code.h src/stack/image.h src/stack/rule.h src/stack/walk.h \
	src/trace/touched.h
