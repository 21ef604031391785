scripts_tests = tests/scripts/test_jobs.py tests/scripts/test_rows.py tests/scripts/test_views.py
TESTS += $(scripts_tests)
EXTRA_DIST += $(scripts_tests)
