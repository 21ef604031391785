#include "ui/save.h"

#include <errno.h>
#include <time.h>

#define MAX_TRIES 100
#define REMEDY "start memwatch in a folder that you can write to and that has room"

/* The mode "x" neither overwrites a file nor follows a link. */
static FILE *create(const char *extension, char **path)
{
	char stamp[sizeof("YYYYMMDD-HHMMSS")] = "";
	time_t now = time(NULL);
	struct tm local;

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
	for (int attempt = 1;; attempt++) {
		free(*path);
		*path = attempt == 1 ? mw_format("memwatch-%s.%s", stamp, extension)
				     : mw_format("memwatch-%s-%d.%s", stamp, attempt, extension);

		FILE *file = fopen(*path, "wxe");

		if (file || errno != EEXIST || attempt == MAX_TRIES)
			return file;
	}
}

static struct mw_error *write_report(struct mw_ui *ui, enum mw_format format, FILE *file,
				     const char *path)
{
	const struct mw_report_options *given = ui->options.report;
	const struct mw_report_options options = {
		.format = format,
		.suppressions = given->suppressions,
		.no_default_suppressions = given->no_default_suppressions,
		.utf8 = true,
	};
	struct mw_error *error =
		mw_report_write(file, mw_ui_now(ui), mw_frames_names(ui->frames), &options);
	bool failed = ferror(file);

	if ((fclose(file) != 0 || failed) && !error)
		error = mw_error_new(errno, REMEDY, "cannot write %s", path);
	if (error)
		unlink(path);
	return error;
}

void mw_ui_save(struct mw_ui *ui, enum mw_format format, const char *extension)
{
	MW_FREED char *path = NULL;
	FILE *file = create(extension, &path);
	struct mw_error *error = file ? write_report(ui, format, file, path)
				      : mw_error_new(errno, REMEDY, "cannot create %s", path);

	if (!error) {
		mw_ui_say(ui, "Saved %s", path);
		return;
	}
	mw_ui_say(ui, "Not saved: %s; %s", error->what, error->remedy ? error->remedy : REMEDY);
	mw_error_free(error);
}
