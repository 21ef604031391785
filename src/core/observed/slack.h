/* Slack: memory that the program has freed, and that its allocator keeps resident. */
#ifndef MW_CORE_OBSERVED_SLACK_H
#define MW_CORE_OBSERVED_SLACK_H

/* The moments, as details. */
#define MW_SLACK_AT_PEAK "peak" /* The most that was measured while RSS was near its peak. */
#define MW_SLACK_AT_END "end"   /* At the exit, the detach or the inspection. */

/* One walk of pid's heap. detail: the moment. stack: a label that names the allocator. */
#define MW_OBSERVED_SLACK "slack"

enum mw_slack_value {
	MW_SLACK_BYTES,
	MW_SLACK_TRIMMABLE,
	MW_SLACK_AT_TOPS, /* No block pins this part: it is at the ends of the arenas. */
	MW_SLACK_IN_USE,
	MW_SLACK_ARENAS,        /* Those that hold a good part of it. */
	MW_SLACK_LARGEST_ARENA, /* The most of it that one holds. */
	MW_SLACK_IS_PARTIAL,
	/* From here on only with --heap. */
	MW_SLACK_WALK, /* Its number. 0 withdraws the observation: the process has executed. */
	MW_SLACK_RSS,
	MW_SLACK_LASTED_NS,  /* How long there had been about as much. */
	MW_SLACK_RSS_GROWTH, /* How far RSS had risen since notable slack was first measured. */
	MW_SLACK_VALUE_COUNT
};

/* The blocks of one stack that pin slack; only the stacks that pin most. detail: the moment. */
#define MW_OBSERVED_PIN "slack-pin"

enum mw_pin_value {
	MW_PIN_BYTES, /* What they pin. */
	MW_PIN_COUNT,
	MW_PIN_WALK, /* It is out of date unless this is the moment's MW_SLACK_WALK. */
	MW_PIN_VALUE_COUNT
};

/* A file of pid has an allocator whose calls are not seen. detail: its path. stack: as above. */
#define MW_OBSERVED_UNSEEN_ALLOCATOR "unseen-allocator"

enum mw_unseen_value {
	MW_UNSEEN_IS_STRIPPED, /* Else its entries were inlined, or have names that we do not know.
				*/
	MW_UNSEEN_VALUE_COUNT
};

#endif
