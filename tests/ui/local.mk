check_PROGRAMS += tests/ui/server
tests_ui_server_CFLAGS = $(AM_CFLAGS) -g

ui_unit_tests = tests/ui/test_restore tests/ui/test_table
check_PROGRAMS += $(ui_unit_tests)
TESTS += $(ui_unit_tests)
tests_ui_test_table_SOURCES = tests/ui/test_table.c $(report_fixture)
tests_ui_test_table_CFLAGS = $(UNIT_CFLAGS)
tests_ui_test_table_LDADD = $(UNIT_LIBS)
tests_ui_test_restore_CFLAGS = $(UNIT_CFLAGS)
tests_ui_test_restore_LDADD = $(UNIT_LIBS)

ui_tests = tests/ui/test_figures.py tests/ui/test_findings.py tests/ui/test_keys.py \
	tests/ui/test_replay.py tests/ui/test_terminal.py
TESTS += $(ui_tests)
EXTRA_DIST += $(ui_tests) tests/ui/screen.py tests/ui/terminals.py
