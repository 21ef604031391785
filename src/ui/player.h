/* The clock of a replay. */
#ifndef MW_UI_PLAYER_H
#define MW_UI_PLAYER_H

#include <stdbool.h>
#include <stdint.h>

struct mw_player {
	uint64_t length_ns, position_ns;
	double speed;
	bool playing;
	uint64_t moved_ns; /* The real time at which position_ns was right. */
};

/* Paused at the end, with a speed at which it is neither over at once nor endless. */
struct mw_player mw_player_make(uint64_t length_ns);

/* Moves on to the real time now_ns, and pauses at the end. */
void mw_player_run(struct mw_player *player, uint64_t now_ns);

/* Plays or pauses; at the end it starts again. */
void mw_player_toggle(struct mw_player *player, uint64_t now_ns);

/* To or by a share of the length; what lies outside is the start or the end. */
void mw_player_seek(struct mw_player *player, double share);
void mw_player_skip(struct mw_player *player, double share);
double mw_player_share(const struct mw_player *player);

void mw_player_change_speed(struct mw_player *player, bool faster);

#endif
