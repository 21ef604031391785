# A test is a cmocka program or a pytest file. Both are listed in TESTS.
TEST_EXTENSIONS = .py
PY_LOG_COMPILER = $(PYTHON) -B -m pytest -p no:cacheprovider -ra -q
AM_TESTS_ENVIRONMENT = export MW_BUILD='$(abs_top_builddir)';
EXTRA_DIST += tests/conftest.py tests/harness.py
