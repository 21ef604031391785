#include "import/slice.h"

#include "util/vec.h"

#define NOT_A_DIGIT 16

/* clang-format off */
const uint8_t mw_digit_values[256] = {
	[0 ... '0' - 1] = NOT_A_DIGIT,       0, 1, 2, 3, 4, 5, 6, 7, 8, 9,
	['9' + 1 ... 'A' - 1] = NOT_A_DIGIT, 10, 11, 12, 13, 14, 15,
	['F' + 1 ... 'a' - 1] = NOT_A_DIGIT, 10, 11, 12, 13, 14, 15,
	['f' + 1 ... 255] = NOT_A_DIGIT,
};
/* clang-format on */

char *mw_slice_copy(struct mw_slice slice)
{
	size_t len = mw_slice_len(slice);
	char *copy = mw_alloc(len + 1, 1);

	for (size_t i = 0; i < len; i++)
		copy[i] = *(slice.at[i] ? &slice.at[i] : "?");
	return copy;
}

void mw_chars_add(struct mw_chars *chars, struct mw_slice slice)
{
	size_t len = mw_slice_len(slice);

	chars->text = mw_vec_room(chars->text, &chars->capacity, chars->len + len + 1, 1);
	memcpy(chars->text + chars->len, slice.at, len);
	chars->len += len;
	chars->text[chars->len] = '\0';
}
