/* Temporary files. */
#ifndef MW_UTIL_TEMP_FILE_H
#define MW_UTIL_TEMP_FILE_H

/* An empty file in $TMPDIR, or else /tmp, that lasts while it is open. -1 with errno on failure. */
int mw_temp_file(void);

#endif
