libmemwatch_a_SOURCES += \
	src/core/accounts.c src/core/accounts.h \
	src/core/amount.h \
	src/core/blocks.c src/core/blocks.h \
	src/core/census.c src/core/census.h \
	src/core/core.c src/core/core.h \
	src/core/directory.c src/core/directory.h \
	src/core/event.h \
	src/core/extras.c src/core/extras.h \
	src/core/faults.c src/core/faults.h \
	src/core/fold.c src/core/fold.h \
	src/core/history.c src/core/history.h \
	src/core/ledger.c src/core/ledger.h \
	src/core/live.c src/core/live.h \
	src/core/members.c src/core/members.h \
	src/core/metric.c src/core/metric.h \
	src/core/names.c src/core/names.h \
	src/core/peaks.c src/core/peaks.h \
	src/core/questions.c \
	src/core/residency.c src/core/residency.h \
	src/core/sharing.c src/core/sharing.h \
	src/core/snapshot.c src/core/snapshot.h \
	src/core/source.c src/core/source.h \
	src/core/space.c src/core/space.h \
	src/core/stacks.c src/core/stacks.h \
	src/core/state.h \
	src/core/tally.c src/core/tally.h \
	src/core/warnings.c src/core/warnings.h
