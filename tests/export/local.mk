check_PROGRAMS += tests/export/holder
tests_export_holder_CFLAGS = $(AM_CFLAGS) -g

export_tests = tests/export/test_pages.py tests/export/test_readers.py
TESTS += $(export_tests)
EXTRA_DIST += $(export_tests) tests/export/browser.py tests/export/sources.py
