libmemwatch_a_SOURCES += \
	src/measure/fault_sampler.c \
	src/measure/fault_sampler.h \
	src/measure/first_touch.c \
	src/measure/first_touch.h \
	src/measure/memfiles.c \
	src/measure/memfiles.h \
	src/measure/memfiles_search.c \
	src/measure/memfiles_search.h \
	src/measure/memfiles_sites.c \
	src/measure/memfiles_sites.h \
	src/measure/memfiles_table.c \
	src/measure/memfiles_table.h \
	src/measure/oom.c \
	src/measure/oom.h \
	src/measure/pss.c \
	src/measure/pss.h \
	src/measure/rss.c \
	src/measure/rss.h \
	src/measure/touched.c \
	src/measure/touched.h
