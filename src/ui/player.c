#include "ui/player.h"

#include "util/clock.h"

/* How long a whole replay may take: at first, and at the user's request. */
#define USUAL_SHORTEST_NS (5 * MW_SECOND)
#define USUAL_LONGEST_NS (120 * MW_SECOND)
#define SHORTEST_NS (MW_SECOND / 2)
#define LONGEST_NS (3600 * MW_SECOND)

static double playing_ns(const struct mw_player *player)
{
	return (double)player->length_ns / player->speed;
}

struct mw_player mw_player_make(uint64_t length_ns)
{
	struct mw_player player = { .length_ns = length_ns, .position_ns = length_ns, .speed = 1 };

	while (length_ns && playing_ns(&player) < (double)USUAL_SHORTEST_NS)
		player.speed /= 2;
	while (playing_ns(&player) > (double)USUAL_LONGEST_NS)
		player.speed *= 2;
	return player;
}

void mw_player_run(struct mw_player *player, uint64_t now_ns)
{
	if (!player->playing)
		return;

	double step_ns = (double)(now_ns - player->moved_ns) * player->speed;

	if (step_ns >= (double)(player->length_ns - player->position_ns)) {
		player->position_ns = player->length_ns;
		player->playing = false;
	} else if (step_ns >= 1) {
		player->position_ns += (uint64_t)step_ns;
		player->moved_ns = now_ns;
	}
}

void mw_player_toggle(struct mw_player *player, uint64_t now_ns)
{
	player->playing = !player->playing;
	player->moved_ns = now_ns;
	if (player->playing && player->position_ns == player->length_ns)
		player->position_ns = 0;
}

void mw_player_seek(struct mw_player *player, double share)
{
	if (share >= 1)
		player->position_ns = player->length_ns;
	else
		player->position_ns = share > 0 ? (uint64_t)(share * (double)player->length_ns) : 0;
}

void mw_player_skip(struct mw_player *player, double share)
{
	uint64_t before_ns = player->position_ns;

	mw_player_seek(player, mw_player_share(player) + share);
	/* Where time counts a few events, a small step would round to none. */
	if (share > 0 && player->position_ns <= before_ns && before_ns < player->length_ns)
		player->position_ns = before_ns + 1;
}

double mw_player_share(const struct mw_player *player)
{
	return player->length_ns ? (double)player->position_ns / (double)player->length_ns : 1;
}

void mw_player_change_speed(struct mw_player *player, bool faster)
{
	if (faster && playing_ns(player) > (double)SHORTEST_NS)
		player->speed *= 2;
	else if (!faster && player->length_ns &&
		 (player->speed > 1 || playing_ns(player) < (double)LONGEST_NS))
		player->speed /= 2;
}
