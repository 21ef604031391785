EXTRA_DIST += .clang-format .clang-tidy contrib/bootstrap contrib/packages contrib/lint \
	contrib/run-aarch64 contrib/check-aarch64
