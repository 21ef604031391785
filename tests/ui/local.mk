check_PROGRAMS += tests/ui/server
tests_ui_server_CFLAGS = $(AM_CFLAGS) -g
