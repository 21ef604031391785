/*
 * The order of records across rings (src/agent/shared.h), on a processor that lets stores linger
 * and pass each other, but shows each to all others at once, as x86_64 and aarch64 do.
 *
 * Two threads each log a record that nothing orders, and pass a token with which they log numbered
 * records. The reader must deliver each record once, whole, and the numbered ones in order.
 * -DNO_RELEASE, -DNO_SEQUENCE and -DNO_CUT each break one step of the argument, and must be caught.
 */
#define RING 2
#define NUMBERED 3
#define FREE 9
#define SEQUENCE 16 /* Added to a sequence number. */

byte sequence = 1, token;
byte head[2], tail[2], words[2 * RING];
byte delivered, delivered_free;

/* Each writer's stores that have not reached memory. */
byte late_word[2], late_index[2], late_head[2];

#define flush_word(w) words[late_index[w]] = late_word[w]; late_word[w] = 0
#define flush_head(w) head[w] = late_head[w]; late_head[w] = 0
#define drained(w) (late_word[w] == 0 && late_head[w] == 0)

active [2] proctype memory()
{
	byte w = _pid;
end:	do
	:: d_step { late_word[w] -> flush_word(w) }
#ifdef NO_RELEASE
	:: d_step { late_head[w] -> flush_head(w) }
#else
	:: d_step { late_head[w] && !late_word[w] -> flush_head(w) }
#endif
	od
}

/* A newer head replaces one that still lingers, as the two are stores to one word. */
inline publish(word)
{
	at - tail[me] < RING;
	d_step { !late_word[me] -> late_word[me] = word; late_index[me] = me * RING + at % RING }
	d_step { at++; late_head[me] = at }
}

inline log(word)
{
	if
#ifdef NO_SEQUENCE
	:: mine == 0 ->
#else
	:: sequence != mine ->
#endif
		d_step { drained(me) -> sequence++; mine = sequence }
		publish(SEQUENCE + mine)
	:: else
	fi;
	publish(word)
}

active [2] proctype writer()
{
	byte me = _pid - 2, at, mine, number;

	log(FREE);
	do
	:: token >= NUMBERED -> break
	:: d_step { token < NUMBERED && token % 2 == me -> number = token + 1 }
		log(number);
		/* The program's own release. */
		d_step { drained(me) -> token = number }
	od
}

active proctype reader()
{
	byte last, seen[2], ring_sequence[2], ring, word;

	do
	:: delivered == NUMBERED && delivered_free == 2 -> break
	:: head[0] != tail[0] || head[1] != tail[1] ->
#ifdef NO_CUT
		last = 255;
#else
		d_step { last = sequence; sequence++ }
#endif
		/* The two loads may come in either order. */
		if
		:: seen[0] = head[0]; seen[1] = head[1]
		:: seen[1] = head[1]; seen[0] = head[0]
		fi;
#define ready(l) (tail[l] != seen[l] && ring_sequence[l] <= last)
		do
		:: d_step {
			ready(0) || ready(1) ->
			ring = (ready(0) && (!ready(1) || ring_sequence[0] <= ring_sequence[1]) -> 0 : 1);
			word = words[ring * RING + tail[ring] % RING];
			words[ring * RING + tail[ring] % RING] = 0;
			if
			:: word > SEQUENCE -> ring_sequence[ring] = word - SEQUENCE
			:: word == FREE -> delivered_free++
			:: else -> assert(word == delivered + 1); delivered++
			fi;
			tail[ring]++
		   }
		:: !ready(0) && !ready(1) -> break
		od
	od
}
