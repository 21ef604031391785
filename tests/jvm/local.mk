jvm_python_tests = tests/jvm/test_stacks.py tests/jvm/test_versions.py
TESTS += tests/jvm/test_coding $(jvm_python_tests)
EXTRA_DIST += $(jvm_python_tests) tests/jvm/shapes.py tests/jvm/taker.c tests/jvm/Foreign.java \
	tests/jvm/Deep.java tests/jvm/Plugin00.java tests/jvm/Service.java tests/jvm/Shapes.java

check_PROGRAMS += tests/jvm/test_coding
tests_jvm_test_coding_CFLAGS = $(UNIT_CFLAGS)
tests_jvm_test_coding_LDADD = $(UNIT_LIBS)
