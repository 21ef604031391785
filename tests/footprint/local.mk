check_PROGRAMS += tests/footprint/needs

FOOTPRINT_TESTS = \
	tests/footprint/test_alone_swap_and_hugetlb.py \
	tests/footprint/test_charge.py \
	tests/footprint/test_findings.py \
	tests/footprint/test_peaks.py
TESTS += $(FOOTPRINT_TESTS)
EXTRA_DIST += $(FOOTPRINT_TESTS) tests/footprint/watching.py tests/footprint/Keep.java \
	tests/footprint/keep.go tests/footprint/keep.js
