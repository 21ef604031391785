libmemwatch_a_SOURCES += \
	src/record/decode.c \
	src/record/decode.h \
	src/record/encode.c \
	src/record/encode.h \
	src/record/format.h \
	src/record/log.c \
	src/record/log.h \
	src/record/reader.c \
	src/record/reader.h \
	src/record/replay.c \
	src/record/replay.h \
	src/record/writer.c \
	src/record/writer.h
