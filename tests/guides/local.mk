TESTS += tests/guides/test_guides.py
EXTRA_DIST += tests/guides/test_guides.py
