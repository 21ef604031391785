check_PROGRAMS += tests/ui/server
tests_ui_server_CFLAGS = $(AM_CFLAGS) -g

check_PROGRAMS += tests/ui/test_restore
TESTS += tests/ui/test_restore
tests_ui_test_restore_CFLAGS = $(UNIT_CFLAGS)
tests_ui_test_restore_LDADD = $(UNIT_LIBS)

ui_tests = tests/ui/test_keys.py tests/ui/test_replay.py tests/ui/test_terminal.py
TESTS += $(ui_tests)
EXTRA_DIST += $(ui_tests) tests/ui/screen.py tests/ui/terminals.py
