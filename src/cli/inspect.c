#include "cli/inspect.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>

#include "cli/values.h"

static bool is_core_file(const char *path)
{
	MW_CLOSED int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	Elf32_Ehdr header; /* Both classes begin alike. */

	return fd >= 0 && pread(fd, &header, sizeof(header), 0) == sizeof(header) &&
	       !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_type == ET_CORE;
}

/* A program's own file often lies in the folder, under the name of its process. */
static bool names_a_file(const char *word)
{
	if (!word[strspn(word, "0123456789")])
		return false;
	return strchr(word, '/') || is_core_file(word) ||
	       (strstr(word, "core") && access(word, F_OK) == 0 && access(word, X_OK) != 0);
}

static bool selects_processes(const struct mw_selectors *selectors)
{
	return selectors->pids.count || selectors->names.count || selectors->cgroup;
}

static struct mw_error *check_core(const struct mw_options *options)
{
	if (options->operands.count > 1 || selects_processes(&options->selectors))
		return mw_error_new(
			0, "inspect each alone; memwatch diff compares two saved inspections",
			"%s is a file, and cannot be inspected together with more",
			options->core_file);
	if (options->duration_ns)
		return mw_error_new(0, "leave it out; memwatch diff compares two saved inspections",
				    "--duration has no meaning for a core file");
	return NULL;
}

static struct mw_error *check_format(const struct mw_options *options)
{
	const struct mw_report_options *report = &options->report;
	enum mw_format format = report->format;
	bool shows_history = format == MW_FORMAT_TIMELINE || format == MW_FORMAT_MASSIF ||
			     format == MW_FORMAT_PERFETTO;
	bool has_history = options->duration_ns && report->has_metric && report->metric != MW_HEAP;

	if (format != MW_FORMAT_HISTOGRAM && (!shows_history || has_history))
		return NULL;
	return mw_error_new(0, "choose text, json, tsv, html or flamegraph",
			    "-f %s shows %s, which an inspection does not see",
			    mw_format_names[format],
			    shows_history ? "the heap's history" : "calls");
}

struct mw_error *mw_options_complete_inspect(struct mw_options *options)
{
	struct mw_error *error = check_format(options);

	for (size_t i = 0; !error && i < options->operands.count; i++) {
		const char *word = options->operands.items[i];

		if (names_a_file(word))
			options->core_file = word;
		else if (*word)
			error = mw_value_processes(word, &options->selectors);
	}
	if (error || options->core_file)
		return error ? error : check_core(options);
	if (!selects_processes(&options->selectors))
		return mw_error_new(0, "use memwatch inspect PID, NAME, CORE or --cgroup GROUP",
				    "nothing to inspect");
	if (options->selectors.cgroup && options->operands.count)
		return mw_error_new(0, "give processes or --cgroup, not both",
				    "unexpected '%s' with --cgroup", options->operands.items[0]);
	options->selectors.tree = !options->trace.no_children;
	options->trace.pace = MW_PACE_LIGHT;
	options->trace.inspects = true;
	return NULL;
}
