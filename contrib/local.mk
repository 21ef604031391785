EXTRA_DIST += .clang-format .clang-tidy tests/.clang-tidy contrib/lint
