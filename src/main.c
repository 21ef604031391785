#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <unistd.h>

#include "cli/help.h"
#include "cli/options.h"
#include "modes/modes.h"

/* Keeps our own files off a standard descriptor that is closed, and that a command gets closed. */
static void fill_standard_descriptors(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
			return;
}

static int print_about(enum mw_mode mode)
{
	if (mode == MW_MODE_HELP)
		mw_help_write(stdout);
	else
		puts("memwatch " PACKAGE_VERSION);
	if (fflush(stdout) == 0 && !ferror(stdout))
		return 0;
	mw_error_report(mw_error_new(errno, NULL, "cannot write to standard output"), stderr);
	return MW_EXIT_FAILED;
}

static int run_mode(const struct mw_options *options, char *program_name)
{
	switch (options->mode) {
	case MW_MODE_RUN:
		return mw_mode_run(options, program_name);
	case MW_MODE_ATTACH:
		return mw_mode_attach(options);
	case MW_MODE_REPORT:
		return mw_mode_report(options);
	case MW_MODE_DIFF:
		return mw_mode_diff(options);
	case MW_MODE_INSPECT:
		return mw_mode_inspect(options);
	default:
		return print_about(options->mode);
	}
}

int main(int argc, char **argv)
{
	struct mw_options options;

	fill_standard_descriptors();
	setlocale(LC_CTYPE, "");

	struct mw_error *error = mw_options_parse(argc, argv, &options);
	bool is_subcommand = options.mode == MW_MODE_REPORT || options.mode == MW_MODE_DIFF ||
			     options.mode == MW_MODE_INSPECT;
	int status = is_subcommand ? MW_EXIT_OFFLINE_FAILED : MW_EXIT_FAILED;

	if (error)
		mw_error_report(error, stderr);
	else
		status = run_mode(&options, argv[0]);
	mw_options_release(&options);
	return status;
}
