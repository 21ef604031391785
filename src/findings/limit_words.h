/* What the findings about limits share. */
#ifndef MW_FINDINGS_LIMIT_WORDS_H
#define MW_FINDINGS_LIMIT_WORDS_H

#include "findings/finding.h"

/* The latest process with that pid, or NULL. */
const struct mw_process *mw_limit_process(const struct mw_evidence *evidence, uint32_t part,
					  int32_t pid);

/* Such as "nginx (pid 71)". Free it. */
char *mw_limit_process_name(const struct mw_evidence *evidence, uint32_t part, int32_t pid);

/* Whether the stack is code, rather than none or a label. */
bool mw_limit_is_code(const struct mw_evidence *evidence, mw_stack_id stack);

/* Whether it is code, or a label that tells what the memory is. */
bool mw_limit_is_holder(const struct mw_evidence *evidence, mw_stack_id stack);

/* Whether malloc mapped it, for blocks that other code may hold. */
bool mw_limit_is_mallocs(const struct mw_evidence *evidence, mw_stack_id stack);

/* A value of an observation, within [0, most] whatever a damaged recording holds. */
int64_t mw_limit_value(const struct mw_observation *observation, size_t index, int64_t most);

/* Adds to *text, which is NULL or allocated. */
void mw_limit_append(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
