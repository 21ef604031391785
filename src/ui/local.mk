libmemwatch_a_SOURCES += \
	src/ui/capture.c src/ui/capture.h \
	src/ui/dashboard.c src/ui/dashboard.h \
	src/ui/draw.c src/ui/draw.h \
	src/ui/graph.c \
	src/ui/header.c \
	src/ui/keys.c src/ui/keys.h \
	src/ui/list.c \
	src/ui/paint.c src/ui/paint.h \
	src/ui/pane.c \
	src/ui/past.c src/ui/past.h \
	src/ui/player.c src/ui/player.h \
	src/ui/restore.c src/ui/restore.h \
	src/ui/save.c src/ui/save.h \
	src/ui/search.c src/ui/search.h \
	src/ui/state.c src/ui/state.h \
	src/ui/table.c src/ui/table.h \
	src/ui/terminal.c src/ui/terminal.h \
	src/ui/titles.c src/ui/titles.h \
	src/ui/words.c src/ui/words.h
