check_PROGRAMS += tests/export/holder
tests_export_holder_CFLAGS = $(AM_CFLAGS) -g
